# nd/ drives the built library through the ND interface. engine/ links its parts directly.
if(NOT NDVERBS_SANITIZE STREQUAL thread)
  set(engines engine/*.cpp)  # They have one thread.
endif()
ndverbs_test_program(soft_test SOURCES *.cpp nd/*.cpp ${engines} ${NDVERBS_SYSTEM}/*.cpp
                     LINK ndverbs_test_support ndverbs_soft)
if(NOT WIN32)
  target_link_libraries(soft_test PRIVATE isal)
  target_link_options(soft_test PRIVATE LINKER:--wrap=sendmmsg) # For linux/udp_socket_test.cpp.
endif()
add_dependencies(soft_test softnd ndprofile)
ndverbs_test(soft PROGRAM soft_test)
