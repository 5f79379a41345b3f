# A project of its own, for Windows only. It takes ND's declarations from this source tree, and links
# no code of ours.
cmake_minimum_required(VERSION 3.20)
project(ndverbs_nd_example LANGUAGES CXX)

add_executable(nd_rping link.cpp rping.cpp)
target_compile_features(nd_rping PRIVATE cxx_std_20)
target_include_directories(nd_rping PRIVATE ../../src)
target_link_libraries(nd_rping PRIVATE ws2_32)
