add_executable(unload_host host.c)
target_link_libraries(unload_host PRIVATE ws2_32)

foreach(face IN ITEMS fabric verbs)
  ndverbs_module(unload_${face} SOURCES ${face}_plugin.c LINK example_${face}_steps)
  add_dependencies(unload_${face} ndverbs-fi)
  ndverbs_test(unload.${face} PROGRAM unload_host ARGS $<TARGET_FILE_NAME:unload_${face}>
               ENVIRONMENT NDVERBS_SOFT=iwarp)
endforeach()
