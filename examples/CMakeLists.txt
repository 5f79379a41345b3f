add_library(example_fabric_steps STATIC fabric/buffer.c fabric/connection.c)
target_include_directories(example_fabric_steps PUBLIC fabric)
target_link_libraries(example_fabric_steps PUBLIC ndverbs::fabric)

add_executable(messages fabric/messages.c)
target_link_libraries(messages PRIVATE example_fabric_steps)
