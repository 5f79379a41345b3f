# The programs that the tests in this folder run. pytest runs the tests themselves.
if(NDVERBS_SANITIZE)
  return()
endif()

file(GLOB peer_sources CONFIGURE_DEPENDS peer/*.c)
add_executable(interop_peer ${peer_sources})
target_link_libraries(interop_peer PRIVATE example_fabric_steps)

file(GLOB rdm_sources CONFIGURE_DEPENDS rdm/*.c)
add_executable(interop_rdm ${rdm_sources})
target_link_libraries(interop_rdm PRIVATE example_fabric_steps)

add_executable(mimic mimic/mimic.c)
target_link_libraries(mimic PRIVATE example_verbs_steps)

# What ./dev builds for the demo and for these tests.
add_custom_target(lab_demo DEPENDS messages ndverbs-fi softnd)
add_custom_target(lab_interop DEPENDS interop_peer interop_rdm mimic ndverbs tagged transfers)
add_dependencies(lab_interop lab_demo)

if(WIN32)
  include("${PROJECT_SOURCE_DIR}/cmake/Ucrt.cmake")
  set(example "${PROJECT_SOURCE_DIR}/examples/fabric")
  add_executable(messages_ucrt "${example}/messages.c" "${example}/buffer.c" "${example}/connection.c")
  target_link_libraries(messages_ucrt PRIVATE ndverbs::fabric)
  ndverbs_use_ucrt(messages_ucrt)

  file(GLOB rank_sources CONFIGURE_DEPENDS msmpi/*.cpp)
  add_executable(msmpi_rank ${rank_sources})
  target_include_directories(msmpi_rank PRIVATE "${PROJECT_SOURCE_DIR}/src")
  target_link_libraries(msmpi_rank PRIVATE ws2_32)
  target_link_options(msmpi_rank PRIVATE -municode)

  ndverbs_module(mended_winsock SOURCES mended_wine/winsock.cpp LINK ndverbs_os)
  set_target_properties(mended_winsock PROPERTIES OUTPUT_NAME mended_wine)
  add_executable(mended_wine mended_wine/launcher.cpp)
  target_link_libraries(mended_wine PRIVATE ndverbs_os)
  target_link_options(mended_wine PRIVATE -municode)
  add_dependencies(mended_wine mended_winsock)

  add_dependencies(lab_interop mended_wine messages_ucrt msmpi_rank nd_rping ndprofile)
else()
  add_subdirectory(mended_stock)
endif()

add_subdirectory(by_hand)
add_subdirectory(verbs_library)

if(NOT WIN32)
  find_package(PkgConfig)
  pkg_check_modules(OPEN_MPI IMPORTED_TARGET ompi-c)
endif()
if(OPEN_MPI_FOUND)
  add_executable(all_to_all mpi/all_to_all.c)
  target_link_libraries(all_to_all PRIVATE PkgConfig::OPEN_MPI)
  add_dependencies(lab_interop all_to_all)
endif()
