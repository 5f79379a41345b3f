ndverbs_library(ndverbs_fabric_fixture SOURCES fixture/*.cpp
                LINK ndverbs_test_support ndverbs::fabric)
target_compile_options(ndverbs_fabric_fixture PRIVATE -O0)

ndverbs_test_program(fabric_test SOURCES *.cpp LINK ndverbs_fabric_fixture ndverbs_test_support)
set_target_properties(fabric_test PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
add_dependencies(fabric_test ndverbs-fi softnd ndprofile ndfake)

# ndverbs_fabric_suite(NAME FILTER [NAME=VALUE...]): the cases that match GoogleTest's FILTER.
function(ndverbs_fabric_suite name filter)
  ndverbs_test(${name} PROGRAM fabric_test ARGS "--gtest_filter=${filter}" --gtest_brief=1
               ENVIRONMENT ${NDVERBS_FABRIC_TEST_ENVIRONMENT} FI_LOG_PROV=ndverbs FI_LOG_LEVEL=info
                           ${ARGN})
endfunction()

ndverbs_fabric_suite(fabric "-CombinedLimit.*")
ndverbs_fabric_suite(fabric_connectx5 "QueueSizes.*:CombinedLimit.*:ConnectionData.*"
                     NDVERBS_PROVIDERS=$<TARGET_FILE:ndprofile> NDVERBS_TEST_PROFILE=connectx5)
ndverbs_fabric_suite(fabric_plain "FirstSend.*:CrossingConnects.*"
                     NDVERBS_PROVIDERS=$<TARGET_FILE:ndprofile> NDVERBS_TEST_PROFILE=plain)
