# One library has the code of both libibverbs and librdmacm. On Linux it has their symbol versions, so
# that programs built for rdma-core run on it unchanged.
file(GLOB sources CONFIGURE_DEPENDS *.cpp ibv/*.cpp cm/*.cpp ${NDVERBS_SYSTEM}/*.cpp)
add_library(ibverbs SHARED ${sources})
add_library(ndverbs::ibverbs ALIAS ibverbs)
target_link_libraries(ibverbs PRIVATE ndverbs_core)
target_include_directories(ibverbs PUBLIC "${PROJECT_SOURCE_DIR}/include/verbs")
add_dependencies(ibverbs softnd)
# The library is one translation unit, so that the data path is inlined across files. exports.map
# decides what is visible.
set_target_properties(ibverbs PROPERTIES UNITY_BUILD_BATCH_SIZE 0 CXX_VISIBILITY_PRESET default)
set(exports "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")

if(NOT WIN32)
  set(folder "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/verbs")
  set_target_properties(ibverbs PROPERTIES SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY "${folder}"
                                           LINK_DEPENDS "${exports}")
  target_compile_options(ibverbs PRIVATE -fno-semantic-interposition)
  target_link_options(ibverbs PRIVATE "LINKER:--version-script,${exports}" LINKER:--no-undefined)
  # The dynamic linker sees that both names are one file, and loads it once.
  add_custom_command(TARGET ibverbs POST_BUILD
    COMMAND "${CMAKE_COMMAND}" -E create_symlink libibverbs.so.1 "${folder}/librdmacm.so.1")
  add_library(ndverbs::rdmacm ALIAS ibverbs)
  return()
endif()

include("${PROJECT_SOURCE_DIR}/cmake/VerbsHeaders.cmake")
target_link_libraries(ibverbs PUBLIC ndverbs_fabric_headers)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${exports}")
file(READ "${exports}" text)
string(REGEX REPLACE "#[^\n]*" "" text "${text}")
string(REGEX MATCHALL "[a-z_]*(ibv|rdma)_[a-z0-9_]+" names "${text}")
list(JOIN names "\n" own)
list(FILTER names INCLUDE REGEX "^rdma_")
list(TRANSFORM names REPLACE ".+" "\\0 = libibverbs.\\0")
list(JOIN names "\n" forwarded)
file(CONFIGURE OUTPUT libibverbs.def CONTENT "LIBRARY libibverbs.dll\nEXPORTS\n${own}\n")
file(CONFIGURE OUTPUT librdmacm.def CONTENT "LIBRARY librdmacm.dll\nEXPORTS\n${forwarded}\n")
target_sources(ibverbs PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/libibverbs.def")

# librdmacm.dll has no code: each export forwards to libibverbs.dll.
file(CONFIGURE OUTPUT empty.c CONTENT "")
add_library(rdmacm SHARED "${CMAKE_CURRENT_BINARY_DIR}/empty.c"
                          "${CMAKE_CURRENT_BINARY_DIR}/librdmacm.def")
add_library(ndverbs::rdmacm ALIAS rdmacm)
target_link_libraries(rdmacm PUBLIC ibverbs)
set_target_properties(ibverbs rdmacm PROPERTIES PREFIX lib)
