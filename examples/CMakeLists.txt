add_library(example_fabric_steps STATIC fabric/buffer.c fabric/connection.c)
target_include_directories(example_fabric_steps PUBLIC fabric)
target_link_libraries(example_fabric_steps PUBLIC ndverbs::fabric)

add_executable(messages fabric/messages.c)
target_link_libraries(messages PRIVATE example_fabric_steps)
add_executable(tagged fabric/tagged.c)
target_link_libraries(tagged PRIVATE example_fabric_steps)

if(WIN32)
  add_subdirectory(nd)
endif()

# On Linux this is for Debian's own libraries, as any other verbs program is.
add_library(example_verbs_steps STATIC verbs/link.c)
target_include_directories(example_verbs_steps PUBLIC verbs)
if(WIN32)
  target_link_libraries(example_verbs_steps PUBLIC ndverbs::rdmacm ws2_32)
else()
  target_link_libraries(example_verbs_steps PUBLIC -lrdmacm -libverbs)
endif()
add_executable(transfers verbs/transfers.c)
target_link_libraries(transfers PRIVATE example_verbs_steps)
