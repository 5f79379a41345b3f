# Tests that are written once and run on both APIs. Each API has a program of its own, since stock
# libfabric brings stock libibverbs with it.
file(GLOB sources CONFIGURE_DEPENDS *.cpp ${NDVERBS_SYSTEM}/*.cpp)
list(FILTER sources EXCLUDE REGEX "_api.cpp$")
add_library(ndverbs_stress OBJECT ${sources})
target_link_libraries(ndverbs_stress PUBLIC ndverbs_test_support)
target_compile_options(ndverbs_stress PRIVATE -O0)

# FPDUs are kept small, so that most messages need several.
set(environment ${NDVERBS_FABRIC_TEST_ENVIRONMENT} NDVERBS_LOG_LEVEL=off NDVERBS_SOFT_FRAME_SIZE=4k)
if(WIN32)
  list(APPEND environment NDVERBS_TEST_PROGRAMS=15)
elseif(NDVERBS_SANITIZE)
  list(APPEND environment NDVERBS_TEST_PROGRAMS=60)
endif()
if(NOT WIN32)
  # Inject failures into the port mapper too, which otherwise leaves loopback alone.
  list(APPEND environment NDVERBS_SOFT_PORT_MAPPER=on)
endif()
set(random --gtest_filter=RandomPrograms.*)
if(WIN32)
  set(cases --gtest_filter=-*Exit*.*)
elseif(NDVERBS_SANITIZE STREQUAL thread)
  set(cases ${random})
elseif(NDVERBS_SANITIZE)
  set(cases --gtest_filter=-Backlog.*)
else()
  # Injected failures are left to the ASan build, which also sees what they leak or corrupt.
  set(cases --gtest_filter=-Backlog.*:Injection.*)
endif()

foreach(api IN ITEMS fabric verbs)
  set(program ${api}_stress_test)
  ndverbs_test_program(${program} SOURCES ${api}_api.cpp
                       LINK ndverbs_stress ndverbs_${api}_fixture ndverbs_test_support)
  add_dependencies(${program} ndverbs-fi ndprofile)
  # Stock libfabric takes half a second to start, so a program that loads it stays whole.
  set(by_suite "")
  if(api STREQUAL verbs)
    set(by_suite BY_SUITE)
  endif()
  foreach(transport IN ITEMS iwarp roce)
    ndverbs_test(stress.${api}.${transport} PROGRAM ${program} ${by_suite} ARGS ${cases}
                 ENVIRONMENT ${environment} NDVERBS_SOFT=${transport})
    if(WIN32)
      # These run apart, since Wine may keep RoCE's port after an exit: see Lab.reset() in
      # lab/bed.py.
      ndverbs_test(stress.${api}.${transport}.exit PROGRAM ${program} ARGS --gtest_filter=Exit.*
                   ENVIRONMENT ${environment} NDVERBS_SOFT=${transport})
    endif()
  endforeach()
  if(WIN32)
    # This cannot run on RoCE, where each process needs an address, and Wine has one on loopback.
    add_dependencies(${program} windows_rules)
    ndverbs_test(stress.${api}.windows_rules PROGRAM ${program} ARGS --gtest_filter=*Exit*.*
                 ENVIRONMENT ${environment} NDVERBS_SOFT=iwarp NDVERBS_TEST_WINDOWS_RULES=1)
  else()
    ndverbs_test(stress.${api}.strict PROGRAM ${program} ARGS ${random}
                 ENVIRONMENT ${environment} NDVERBS_PROVIDERS=$<TARGET_FILE:ndprofile>
                             NDVERBS_TEST_PROFILE=strict NDVERBS_FIRST_SEND_GRACE_MS=2)
  endif()
  if(NOT WIN32 AND NOT NDVERBS_SANITIZE STREQUAL thread)
    ndverbs_test(stress.${api}.backlog PROGRAM ${program} ARGS --gtest_filter=Backlog.*
                 ENVIRONMENT ${NDVERBS_FABRIC_TEST_ENVIRONMENT} NDVERBS_SOFT=iwarp FI_LOG_LEVEL=warn)
  endif()
endforeach()

if(WIN32)
  add_subdirectory(unload)
elseif(NOT NDVERBS_SANITIZE)
  # Memcheck reports any byte that is handed to a socket without having been set.
  function(ndverbs_memcheck name program filter)
    add_test(NAME memcheck.${name}
             COMMAND "${PROJECT_SOURCE_DIR}/lab/isolate" valgrind --quiet --error-exitcode=1
                     --fair-sched=yes $<TARGET_FILE:${program}> --gtest_filter=${filter})
    set_tests_properties(memcheck.${name} PROPERTIES TIMEOUT 180 ENVIRONMENT "${environment};${ARGN}")
  endfunction()
  foreach(transport IN ITEMS iwarp roce)
    set(soft NDVERBS_SOFT=${transport})
    ndverbs_memcheck(${transport} verbs_stress_test RandomPrograms.* ${soft} NDVERBS_TEST_PROGRAMS=15)
    ndverbs_memcheck(fabric.${transport} fabric_test ConnectionData.* ${soft})
    ndverbs_memcheck(verbs.${transport} verbs_test Connect.PrivateData*:Connect.Rejection* ${soft})
  endforeach()
  ndverbs_memcheck(immediates fabric_test Immediate.* NDVERBS_SOFT=roce)
endif()
