# The commands that read or change the catalog are called directly, with a fake one.
ndverbs_test_program(cli_test SOURCES *.cpp LINK ndverbs_test_support ndverbs_cli)
add_dependencies(cli_test ndverbs-fi softnd ndfake)
ndverbs_test(cli.catalog PROGRAM cli_test)

if(NOT WIN32)
  add_test(NAME cli COMMAND "${PROJECT_SOURCE_DIR}/lab/isolate" /usr/bin/python3 -B -m pytest -q
                            -p no:cacheprovider "${CMAKE_CURRENT_SOURCE_DIR}")
  set(environment NDVERBS_TEST_COMMAND=$<TARGET_FILE:ndverbs>
                  NDVERBS_TEST_PROFILES=$<TARGET_FILE:ndprofile>)
  set_tests_properties(cli PROPERTIES TIMEOUT 300 ENVIRONMENT "${environment}")
endif()
