# A program of its own, since no earlier case may have left this process holding RoCE's port.
ndverbs_test_program(sharing_test SOURCES *.cpp ${NDVERBS_SYSTEM}/*.cpp
                     LINK ndverbs_verbs_fixture ndverbs_soft ndverbs_test_support)
add_dependencies(sharing_test softnd)
# Only root can become another user: anybody else's private network has just one.
execute_process(COMMAND id -u OUTPUT_VARIABLE user OUTPUT_STRIP_TRAILING_WHITESPACE)
if(NOT user STREQUAL 0)
  set(cases --gtest_filter=-OtherUser.*)
endif()
ndverbs_test(verbs.sharing PROGRAM sharing_test ARGS ${cases} ENVIRONMENT NDVERBS_SOFT=roce)
