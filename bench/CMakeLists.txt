# The programs that ./dev bench runs. Only the plain Linux build is ever timed.
if(WIN32 OR NDVERBS_SANITIZE)
  return()
endif()

add_executable(bench_stream stream.c)
target_link_libraries(bench_stream PRIVATE example_fabric_steps)

add_custom_target(lab_bench DEPENDS bench_stream ndverbs-fi softnd)
