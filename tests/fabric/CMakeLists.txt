ndverbs_library(ndverbs_fabric_fixture SOURCES fixture/*.cpp
                LINK ndverbs_test_support ndverbs::fabric)
target_compile_options(ndverbs_fabric_fixture PRIVATE -O0)

ndverbs_test_program(fabric_test SOURCES *.cpp ${NDVERBS_SYSTEM}/*.cpp LINK ndverbs_fabric_fixture ndverbs_test_support)
set_target_properties(fabric_test PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
add_dependencies(fabric_test ndverbs-fi softnd ndprofile ndfake)

# Cases that only some adapters can run. The `Abilities` cases check that the others fail cleanly.
set(combined_limit CombinedLimit.*)
set(soft_iwarp SoftIwarp.* Adapters.* RemovedAdapter.* OwnCard.*)
set(soft_roce Roce.* Immediate.*)
set(iwarp_wire Iwarp.* IwarpLevels.*)
set(first_send FirstSend.*)
set(late_receives LateReceive.*)
set(shared_receives SharedReceives.*)
set(software SoftMemory.*)
# The Mellanox profiles claim to be RoCE, whose writes wait for the peer's ACK, but run on iWARP.
set(true_transport RemoteError.FailsAWrite* IwarpLevels.*)

# ndverbs_fabric_suite(NAME [WITHOUT PATTERN...] [ENVIRONMENT NAME=VALUE...])
function(ndverbs_fabric_suite name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "WITHOUT;ENVIRONMENT")
  list(JOIN arg_WITHOUT ":" without)
  ndverbs_test(${name} PROGRAM fabric_test ARGS "--gtest_filter=-${without}" --gtest_brief=1
               ENVIRONMENT ${NDVERBS_FABRIC_TEST_ENVIRONMENT} FI_LOG_PROV=ndverbs FI_LOG_LEVEL=info
                           ${NDVERBS_WINDOWS_RULES} ${arg_ENVIRONMENT})
endfunction()

# ndverbs_profile_suite(PROFILE PATTERN...): the suite on an imitated card, less the patterns.
function(ndverbs_profile_suite profile)
  ndverbs_fabric_suite(fabric.${profile} WITHOUT ${soft_iwarp} ${soft_roce} ${software} ${slow} ${ARGN}
    ENVIRONMENT NDVERBS_PROVIDERS=$<TARGET_FILE:ndprofile> NDVERBS_TEST_PROFILE=${profile})
endfunction()

if(WIN32)
  add_dependencies(fabric_test windows_rules)
  # Wine is slow, so it runs these on software iWARP alone. The Linux builds run them on the rest.
  set(slow Message.* Inject.* Rma* Shared* Threads.* LateReceive.* RemotePeer.* CrossingConnects.*
           Connect.FirstMessage* Getinfo.* QueueSizes.* Objects.* BadPost.* EventQueue.* Selective*)
  # Wine has one loopback address, and so can run only one RoCE process.
  set(second_process Roce.SecondProcess* RemotePeer.*)
endif()

ndverbs_fabric_suite(fabric WITHOUT ${combined_limit} ${soft_roce})
ndverbs_fabric_suite(fabric.roce WITHOUT ${combined_limit} ${soft_iwarp} ${iwarp_wire} ${first_send}
                                         ${slow} ${second_process}
                     ENVIRONMENT NDVERBS_SOFT=roce)
ndverbs_profile_suite(strict ${combined_limit})
# The slower builds run fewer profiles.
if(NOT NDVERBS_SANITIZE)
  ndverbs_profile_suite(connectx5 ${first_send} ${late_receives} ${true_transport})
endif()
if(NOT NDVERBS_SANITIZE AND NOT WIN32)
  ndverbs_profile_suite(iwarp-card ${combined_limit} ${late_receives})
  ndverbs_profile_suite(connectx3 ${combined_limit} ${first_send} ${late_receives}
                                  ${shared_receives} ${true_transport})
endif()
