ndverbs_test_program(unload_test SOURCES unload_test.cpp LINK ndverbs_test_support)

foreach(face IN ITEMS fabric verbs)
  ndverbs_module(unload_${face} SOURCES plugin.c ${face}_plugin.c LINK example_${face}_steps)
  add_dependencies(unload_${face} ndverbs-fi)
  add_dependencies(unload_test unload_${face})
  ndverbs_test(unload.${face} PROGRAM unload_test
               ENVIRONMENT NDVERBS_SOFT=iwarp NDVERBS_TEST_PLUGIN=$<TARGET_FILE_NAME:unload_${face}>)
endforeach()
