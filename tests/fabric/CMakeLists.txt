ndverbs_library(ndverbs_fabric_fixture SOURCES fixture/*.cpp
                LINK ndverbs_test_support ndverbs::fabric)
target_compile_options(ndverbs_fabric_fixture PRIVATE -O0)

ndverbs_test_program(fabric_test SOURCES *.cpp ${NDVERBS_SYSTEM}/*.cpp LINK ndverbs_fabric_fixture ndverbs_test_support)
set_target_properties(fabric_test PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
add_dependencies(fabric_test ndverbs-fi softnd ndprofile ndfake)

ndverbs_test_program(fabric_rdm_test SOURCES rdm/*.cpp rdm/${NDVERBS_SYSTEM}/*.cpp
                                             ../stress/${NDVERBS_SYSTEM}/allocations.cpp
                     LINK ndverbs_fabric_fixture ndverbs_test_support)
add_dependencies(fabric_rdm_test ndverbs-fi softnd ndprofile)

if(WIN32)
  add_dependencies(fabric_test windows_rules)
  add_dependencies(fabric_rdm_test windows_rules)
  # Wine is slow, so it runs these on software iWARP alone. The Linux builds run them on the rest.
  set(slow Message.* Inject.* Rma* Shared* Threads.* LateReceive.* RemotePeer.* CrossingConnects.*
           Connect.FirstMessage* Getinfo.* QueueSizes.* Objects.* BadPost.* EventQueue.* Selective*)
  # Wine has one loopback address, and so can run only one RoCE process.
  set(second_process Roce.SecondProcess* RemotePeer.*)
elseif(NDVERBS_SANITIZE STREQUAL thread)
  # These move many bytes, which is slow under TSan, so it too runs them on software iWARP alone.
  set(slow Message.* Rma* LateReceive.HoldsBack* OwnCard.*)
endif()

set(environment ${NDVERBS_FABRIC_TEST_ENVIRONMENT} FI_LOG_PROV=ndverbs FI_LOG_LEVEL=info)
ndverbs_adapter_test(fabric iwarp ENVIRONMENT ${environment})
ndverbs_adapter_test(fabric roce WITHOUT ${slow} ${second_process} ENVIRONMENT ${environment})
if(NDVERBS_SANITIZE MATCHES address)
  # Under ASan the engine takes each block from the heap, so that a use after free shows.
  set(allocating RdmDataPath.*)
endif()
ndverbs_adapter_test(fabric_rdm iwarp WITHOUT ${allocating} ENVIRONMENT ${environment})
# On RoCE a peer's death shows only when the idle connection is probed, after half of the time-out.
ndverbs_adapter_test(fabric_rdm roce WITHOUT ${allocating} ${second_process}
                     ENVIRONMENT ${environment} NDVERBS_SOFT_TIMEOUT_MS=3s)
# The slower builds run fewer profiles.
set(profiles strict)
if(NOT NDVERBS_SANITIZE)
  list(APPEND profiles connectx5)
endif()
if(NOT NDVERBS_SANITIZE AND NOT WIN32)
  list(APPEND profiles iwarp-card connectx3)
endif()
foreach(profile IN LISTS profiles)
  ndverbs_adapter_test(fabric ${profile} WITHOUT ${slow} ENVIRONMENT ${environment})
  # The profiles' own bookkeeping allocates.
  ndverbs_adapter_test(fabric_rdm ${profile} WITHOUT RdmDataPath.* ENVIRONMENT ${environment})
endforeach()
