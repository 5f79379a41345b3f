# For any test program: a main with a time limit on each case, child processes, captured logs and
# plain TCP sockets.
ndverbs_library(ndverbs_test_support SOURCES *.cpp ${NDVERBS_SYSTEM}/*.cpp
                LINK ndverbs_os GTest::gtest)
target_include_directories(ndverbs_test_support PUBLIC ..)
target_compile_options(ndverbs_test_support PRIVATE -O0)
# Tests make gigabytes of patterns.
set_source_files_properties(pattern.cpp PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=all")
