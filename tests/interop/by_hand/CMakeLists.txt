# The program of test_by_hand.py. The benchmark also connects by hand.
add_library(verbs_hand STATIC hand.c)
target_include_directories(verbs_hand PUBLIC .)
target_link_libraries(verbs_hand PUBLIC example_verbs_steps)

add_executable(verbs_by_hand end.c main.c)
target_link_libraries(verbs_by_hand PRIVATE verbs_hand)
add_dependencies(lab_interop verbs_by_hand)
