ndverbs_library(ndverbs_verbs_fixture SOURCES fixture/*.cpp
                LINK ndverbs_test_support ndverbs::rdmacm)
target_compile_options(ndverbs_verbs_fixture PRIVATE -O0)

ndverbs_test_program(verbs_test SOURCES *.cpp ${NDVERBS_SYSTEM}/*.cpp
                     LINK ndverbs_verbs_fixture ndverbs_test_support)
add_dependencies(verbs_test ndprofile)
if(WIN32)
  add_dependencies(verbs_test windows_rules)
endif()

# These bring their own adapter.
set(own_adapter Statuses.*:OwnCard.*)
# These need what only the software adapter gives.
set(software SoftMemory.*)

# ndverbs_verbs_suite(NAME LEFT-OUT [NAME=VALUE...]): the cases that do not match LEFT-OUT.
function(ndverbs_verbs_suite name left_out)
  ndverbs_test(${name} PROGRAM verbs_test ARGS "--gtest_filter=-${left_out}" --gtest_brief=1
               ENVIRONMENT ${NDVERBS_WINDOWS_RULES} ${ARGN})
endfunction()

ndverbs_verbs_suite(verbs "Roce.*" NDVERBS_SOFT=iwarp)
ndverbs_verbs_suite(verbs.roce "NoImmediates.*:${own_adapter}" NDVERBS_SOFT=roce)
set(profile NDVERBS_PROVIDERS=$<TARGET_FILE:ndprofile> NDVERBS_TEST_PROFILE)
ndverbs_verbs_suite(verbs.strict "Roce.*:${own_adapter}:${software}" ${profile}=strict)
if(NOT NDVERBS_SANITIZE AND NOT WIN32)
  ndverbs_verbs_suite(verbs.iwarp-card "Roce.*:${own_adapter}:${software}" ${profile}=iwarp-card)
  ndverbs_verbs_suite(verbs.connectx5 "Roce.*:${own_adapter}:${software}" ${profile}=connectx5)
  ndverbs_verbs_suite(verbs.connectx3 "Roce.*:${own_adapter}:${software}:*SharedQueue*" ${profile}=connectx3)
endif()
