ndverbs_test_program(fabric_test SOURCES *.cpp fixture/*.cpp
                     LINK ndverbs_test_support ndverbs::fabric)
set_target_properties(fabric_test PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
add_dependencies(fabric_test ndverbs-fi softnd ndprofile)

# ndverbs_fabric_suite(NAME FILTER [NAME=VALUE...]): the cases that match GoogleTest's FILTER.
function(ndverbs_fabric_suite name filter)
  # On Windows the provider lies beside libfabric.dll.
  if(NOT WIN32)
    set(path "FI_PROVIDER_PATH=${PROJECT_BINARY_DIR}/lib/libfabric")
  endif()
  ndverbs_test(${name} PROGRAM fabric_test ARGS "--gtest_filter=${filter}" --gtest_brief=1
               ENVIRONMENT ${path} FI_PROVIDER=ndverbs FI_LOG_PROV=ndverbs FI_LOG_LEVEL=info ${ARGN})
endfunction()

ndverbs_fabric_suite(fabric "-CombinedLimit.*")
ndverbs_fabric_suite(fabric_connectx5 "QueueSizes.*:CombinedLimit.*:ConnectionData.*"
                     NDVERBS_PROVIDERS=$<TARGET_FILE:ndprofile> NDVERBS_TEST_PROFILE=connectx5)
