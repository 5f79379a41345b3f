# A project of its own, which builds the examples against an unpacked package:
#
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=<package> && cmake --build build
cmake_minimum_required(VERSION 3.20)
project(ndverbs_example LANGUAGES C)
set(CMAKE_C_STANDARD 11)

find_package(ndverbs 0.1 REQUIRED)

add_executable(messages messages.c buffer.c connection.c)
target_link_libraries(messages PRIVATE ndverbs::fabric)
ndverbs_copy_runtime(messages)

# It is built into the same folder, and so finds the same DLLs.
add_executable(tagged tagged.c buffer.c connection.c)
target_link_libraries(tagged PRIVATE ndverbs::fabric)
add_dependencies(tagged messages)
