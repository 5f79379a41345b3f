# A project of its own. On Linux it needs only the system's libibverbs and librdmacm. On Windows,
# name the unpacked package: cmake -S . -B build -DCMAKE_PREFIX_PATH=PACKAGE
cmake_minimum_required(VERSION 3.20)
project(ndverbs_verbs_example LANGUAGES C)
set(CMAKE_C_STANDARD 11)

add_executable(transfers transfers.c link.c)

if(WIN32)
  find_package(ndverbs 0.1 REQUIRED)
  target_link_libraries(transfers PRIVATE ndverbs::rdmacm)
  ndverbs_copy_runtime(transfers)
else()
  target_link_libraries(transfers PRIVATE rdmacm ibverbs)
endif()
