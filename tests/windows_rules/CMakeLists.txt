if(NOT WIN32)
  return()
endif()

ndverbs_module(windows_rules SOURCES rules.cpp rules/*.cpp LINK ndverbs_os)
add_dependencies(windows_rules softnd ndverbs-fi)

ndverbs_test_program(windows_rules_test SOURCES *_test.cpp rules/*.cpp
                     LINK ndverbs_test_support ndverbs_soft)
ndverbs_test(windows_rules PROGRAM windows_rules_test)
