# Tests that are written once and run on both faces. Each face has a program of its own, since stock
# libfabric brings stock libibverbs with it.
if(WIN32 OR NDVERBS_SANITIZE)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS link.cpp linux/*.cpp)
add_library(ndverbs_stress OBJECT ${sources})
target_link_libraries(ndverbs_stress PUBLIC ndverbs_test_support)
target_compile_options(ndverbs_stress PRIVATE -O0)

foreach(face IN ITEMS fabric verbs)
  ndverbs_test_program(${face}_stress_test SOURCES ${face}_face.cpp
                       LINK ndverbs_stress ndverbs_${face}_fixture ndverbs_test_support)
  add_dependencies(${face}_stress_test ndverbs-fi ndprofile)
  foreach(transport IN ITEMS iwarp roce)
    ndverbs_test(stress.${face}.${transport} PROGRAM ${face}_stress_test
                 ENVIRONMENT ${NDVERBS_FABRIC_TEST_ENVIRONMENT} NDVERBS_SOFT=${transport})
  endforeach()
endforeach()
