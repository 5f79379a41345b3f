# For any test program: a main with a time limit on each case, child processes, captured logs and
# plain TCP sockets.
ndverbs_library(ndverbs_test_support SOURCES *.cpp ${NDVERBS_SYSTEM}/*.cpp
                LINK ndverbs_os GTest::gtest)
target_include_directories(ndverbs_test_support PUBLIC ..)
target_compile_options(ndverbs_test_support PRIVATE -O0)
