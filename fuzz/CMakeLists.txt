# With the fuzz preset each NAME_fuzzer.cpp is a libFuzzer program. Otherwise all are linked into
# one that replays their seeds and corpus/NAME/, which holds inputs that once found a fault.
if(WIN32)
  return()
endif()

file(GLOB fuzzers CONFIGURE_DEPENDS *_fuzzer.cpp)
if(NDVERBS_SANITIZE MATCHES "fuzzer")
  foreach(source IN LISTS fuzzers)
    cmake_path(GET source STEM name)
    add_executable(${name} "${source}" libfuzzer_main.cpp)
    target_link_libraries(${name} PRIVATE ndverbs_soft ndverbs_rdm ndverbs_cli)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  endforeach()
else()
  # libFuzzer's entry points come along, so that they are always compiled and linted.
  add_executable(fuzz_replay ${fuzzers} libfuzzer_main.cpp replay_main.cpp)
  target_compile_options(fuzz_replay PRIVATE -O0)
  target_link_libraries(fuzz_replay PRIVATE ndverbs_soft ndverbs_rdm ndverbs_cli)
  ndverbs_test(fuzz_replay PROGRAM fuzz_replay ARGS "${CMAKE_CURRENT_SOURCE_DIR}/corpus")
endif()
