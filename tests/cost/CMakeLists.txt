# Instruction counts. They mean something only for the optimised Linux build.
if(WIN32 OR NDVERBS_SANITIZE)
  return()
endif()

ndverbs_module(ndnull SOURCES null/*.cpp LINK ndverbs_spi)
target_include_directories(ndnull PRIVATE "${PROJECT_SOURCE_DIR}/tests")

ndverbs_test_program(cost_test SOURCES *.cpp LINK ndverbs_fabric_fixture ndverbs_test_support)
add_dependencies(cost_test ndverbs-fi softnd ndnull)

set(dump "${CMAKE_CURRENT_BINARY_DIR}/callgrind.out")
add_test(NAME cost
         COMMAND "${PROJECT_SOURCE_DIR}/lab/isolate" valgrind --quiet --tool=callgrind
                 --instr-atstart=no --collect-atstart=no --compress-strings=no --compress-pos=no
                 --fair-sched=yes "--callgrind-out-file=${dump}" $<TARGET_FILE:cost_test>)
set(environment ${NDVERBS_FABRIC_TEST_ENVIRONMENT} "NDVERBS_TEST_CALLGRIND_DUMP=${dump}"
                NDVERBS_PROVIDERS=$<TARGET_FILE:ndnull>)
set_tests_properties(cost PROPERTIES TIMEOUT 180 ENVIRONMENT "${environment}")
