# What our headers for Windows give. On Linux the same checks run on the headers that they imitate.
add_executable(headers_test values.c)
add_dependencies(headers_test ndverbs-fi softnd)
target_link_libraries(headers_test PRIVATE ndverbs::fabric)
if(WIN32)
  target_link_libraries(headers_test PRIVATE ws2_32)
endif()
set_target_properties(headers_test PROPERTIES UNITY_BUILD OFF)
ndverbs_test(headers PROGRAM headers_test)

foreach(header IN ITEMS endian.h arpa/inet.h netdb.h netinet/in.h sys/socket.h sys/uio.h
                        infiniband/verbs.h rdma/fabric.h rdma/rdma_cma.h)
  string(MAKE_C_IDENTIFIER ${header} name)
  configure_file(byte_order.c.in ${name}.c @ONLY)
  target_sources(headers_test PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/${name}.c")
endforeach()
