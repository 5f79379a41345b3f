# The loader runs from a folder of its own, where the only providers are the made-up ones.
set(folder "${CMAKE_CURRENT_BINARY_DIR}/run")

# fake_plugin(TARGET FOLDER FILE DEFINITION...)
function(fake_plugin target subfolder file)
  add_library(${target} MODULE plugin/fake_provider.c)
  target_compile_definitions(${target} PRIVATE ${ARGN})
  target_link_libraries(${target} PRIVATE ndverbs_loader)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${file}
                                             LIBRARY_OUTPUT_DIRECTORY "${folder}/${subfolder}")
  add_dependencies(loader_tests ${target})
endfunction()

ndverbs_test_program(loader_tests SOURCES *.cpp LINK ndverbs_loader ndverbs_base)
set_target_properties(loader_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${folder}"
                      BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN")
add_custom_target(loader_copy
  COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
  COMMAND "${CMAKE_COMMAND}" -E copy_if_different "$<TARGET_FILE:ndverbs_loader>" "${folder}")
add_dependencies(loader_tests loader_copy)

fake_plugin(fake_ndverbs . ndverbs-fi NAME=ndverbs VERSION=7)
fake_plugin(fake_other "more providers" other-fi NAME=other VERSION=8 OLD_API)
fake_plugin(fake_twin "more providers" twin-fi NAME=other VERSION=9)
file(WRITE "${folder}/more providers/broken-fi${CMAKE_SHARED_MODULE_SUFFIX}" "not a library")

ndverbs_test(loader PROGRAM loader_tests ARGS --gtest_filter=-LogWithSettings.*:PassThrough*)
ndverbs_test(loader.log_settings PROGRAM loader_tests ARGS --gtest_filter=LogWithSettings.*
             ENVIRONMENT FI_LOG_LEVEL=Info FI_LOG_PROV=verbs FI_LOG_SUBSYS=^mr)

# Stands in for the libfabric that ours replaces.
add_library(stand_in MODULE next/stand_in.c)
target_link_libraries(stand_in PRIVATE ndverbs_fabric_headers)
add_dependencies(loader_tests stand_in)
set_target_properties(stand_in PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${folder}/old library")

# pass_through_test(NAME FILTER LIBRARY [NAME=VALUE...])
function(pass_through_test name filter library)
  ndverbs_test(loader.next.${name} PROGRAM loader_tests ARGS --gtest_filter=${filter}
               ENVIRONMENT "NDVERBS_LIBFABRIC_NEXT=${library}" ${ARGN})
  set_property(TEST loader.next.${name} APPEND PROPERTY FAIL_REGULAR_EXPRESSION
               "(warn|err):heap" " 0 tests")
endfunction()

pass_through_test(stand_in PassThrough.* "$<TARGET_FILE:stand_in>" WINEDEBUG=warn+heap)
pass_through_test(missing PassThroughError.* "${folder}/absent" "EXPECTED=cannot pass calls on")
pass_through_test(itself PassThroughError.* "${folder}/$<TARGET_FILE_NAME:ndverbs_loader>"
                  "EXPECTED=own libfabric")
pass_through_test(copy PassThroughError.* "$<TARGET_FILE:ndverbs_loader>" "EXPECTED=own libfabric")

if(WIN32)
  include("${PROJECT_SOURCE_DIR}/cmake/Ucrt.cmake")
  set(complaint "(warn|err):heap")
  foreach(runtime msvcrt ucrt)
    add_executable(heap_user_${runtime} heap/heap_user.c)
    target_link_libraries(heap_user_${runtime} PRIVATE ndverbs_loader)
    set_target_properties(heap_user_${runtime} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${folder}")
    add_dependencies(loader_tests heap_user_${runtime})
    ndverbs_test(loader.leaks.${runtime} PROGRAM heap_user_${runtime} ARGS leaks)
    ndverbs_test(loader.heap.${runtime} PROGRAM heap_user_${runtime} ARGS trade
                 ENVIRONMENT WINEDEBUG=warn+heap)
    set_tests_properties(loader.heap.${runtime} PROPERTIES FAIL_REGULAR_EXPRESSION "${complaint}")
  endforeach()
  add_library(debug_runtime SHARED heap/debug_runtime.c heap/debug_runtime.def)
  set_target_properties(debug_runtime PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${folder}")
  ndverbs_test_program(debug_build_test SOURCES heap/debug_build_test.cpp
                       LINK ndverbs_loader ndverbs_os debug_runtime)
  set_target_properties(debug_build_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${folder}")
  add_dependencies(debug_build_test loader_copy)
  ndverbs_test(loader.heap.debug PROGRAM debug_build_test)
  ndverbs_use_ucrt(heap_user_ucrt)
  ndverbs_use_ucrt(stand_in)
  ndverbs_test(loader.heap.checker PROGRAM heap_user_ucrt ARGS wrong ENVIRONMENT WINEDEBUG=warn+heap)
  set_tests_properties(loader.heap.checker PROPERTIES PASS_REGULAR_EXPRESSION "${complaint}")
else()
  pass_through_test(stock PassThroughToStock.* "${NDVERBS_LIBFABRIC}")
  target_compile_definitions(loader_tests PRIVATE STOCK_LIBFABRIC="${NDVERBS_LIBFABRIC}")
endif()
if(WIN32 AND TARGET lab_interop)
  add_dependencies(lab_interop stand_in)
endif()
