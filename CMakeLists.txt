cmake_minimum_required(VERSION 3.25)
project(ndverbs VERSION 0.1.0 DESCRIPTION "RDMA between Windows and Linux" LANGUAGES C CXX)

# The tests run on Linux, the Windows ones under Wine.
include(CMakeDependentOption)
cmake_dependent_option(NDVERBS_TESTS "Build the tests, examples and benchmarks"
                       ${PROJECT_IS_TOP_LEVEL} "CMAKE_HOST_LINUX;NOT MSVC" OFF)
set(NDVERBS_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")

include(cmake/Compiler.cmake)
include(cmake/Targets.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(src)
if(NDVERBS_TESTS)
  enable_testing()
  include(cmake/Testing.cmake)
  ndverbs_add_subdirectories(examples bench fuzz tests/*)
endif()
include(cmake/Package.cmake)
