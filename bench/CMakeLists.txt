# The programs that ./dev bench runs. Only the plain Linux build is ever timed.
if(WIN32 OR NDVERBS_SANITIZE)
  return()
endif()

add_custom_target(lab_bench DEPENDS ndverbs-fi softnd)
foreach(program IN ITEMS sockets stream)
  add_executable(bench_${program} ${program}.c)
  target_link_libraries(bench_${program} PRIVATE example_fabric_steps)
  set_target_properties(bench_${program} PROPERTIES UNITY_BUILD OFF)
  add_dependencies(lab_bench bench_${program})
endforeach()
