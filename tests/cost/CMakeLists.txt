# Instruction counts. They mean something only for the optimised Linux build.
if(WIN32 OR NDVERBS_SANITIZE)
  return()
endif()

ndverbs_module(ndnull SOURCES null/*.cpp LINK ndverbs_spi)
target_include_directories(ndnull PRIVATE "${PROJECT_SOURCE_DIR}/tests")

ndverbs_library(ndverbs_callgrind SOURCES callgrind.cpp LINK ndverbs_test_support)

# ndverbs_cost_test(API): API_cost_test.cpp, under callgrind. Each API has a program of its own,
# since stock libfabric brings stock libibverbs with it.
function(ndverbs_cost_test api)
  set(program ${api}_cost_test)
  ndverbs_test_program(${program} SOURCES ${program}.cpp
                       LINK ndverbs_callgrind ndverbs_${api}_fixture ndverbs_test_support)
  add_dependencies(${program} softnd ndnull)
  set(dump "${CMAKE_CURRENT_BINARY_DIR}/${api}.callgrind")
  add_test(NAME cost.${api}
           COMMAND "${PROJECT_SOURCE_DIR}/lab/isolate" valgrind --quiet --tool=callgrind
                   --instr-atstart=no --collect-atstart=no --compress-strings=no --compress-pos=no
                   --fair-sched=yes "--callgrind-out-file=${dump}" $<TARGET_FILE:${program}>)
  set(environment ${NDVERBS_FABRIC_TEST_ENVIRONMENT} "NDVERBS_TEST_CALLGRIND_DUMP=${dump}"
                  NDVERBS_PROVIDERS=$<TARGET_FILE:ndnull>)
  set_tests_properties(cost.${api} PROPERTIES TIMEOUT 180 ENVIRONMENT "${environment}")
endfunction()

ndverbs_cost_test(fabric)
add_dependencies(fabric_cost_test ndverbs-fi)
ndverbs_cost_test(verbs)
target_compile_options(verbs_cost_test PRIVATE -O2)  # Its own instructions count.
