# A project of its own. On Linux it needs only the system's libfabric. On Windows, name the unpacked
# package: cmake -S . -B build -DCMAKE_PREFIX_PATH=PACKAGE
cmake_minimum_required(VERSION 3.20)
project(ndverbs_example LANGUAGES C)
set(CMAKE_C_STANDARD 11)

add_executable(messages messages.c buffer.c connection.c)
add_executable(tagged tagged.c buffer.c connection.c)

if(WIN32)
  find_package(ndverbs 0.1 REQUIRED)
  set(libraries ndverbs::fabric)
  ndverbs_copy_runtime(messages)
  # It is built into the same folder, and so finds the same DLLs.
  add_dependencies(tagged messages)
else()
  set(libraries fabric)
endif()
target_link_libraries(messages PRIVATE ${libraries})
target_link_libraries(tagged PRIVATE ${libraries})
