ndverbs_test_program(unload_test SOURCES unload_test.cpp LINK ndverbs_test_support)

foreach(api IN ITEMS fabric verbs)
  ndverbs_module(unload_${api} SOURCES plugin.c ${api}_plugin.c LINK example_${api}_steps)
  add_dependencies(unload_${api} ndverbs-fi)
  add_dependencies(unload_test unload_${api})
  ndverbs_test(unload.${api} PROGRAM unload_test
               ENVIRONMENT NDVERBS_SOFT=iwarp NDVERBS_TEST_PLUGIN=$<TARGET_FILE_NAME:unload_${api}>)
endforeach()
