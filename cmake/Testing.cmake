# GoogleTest: the packaged library on Linux, and its packaged source for Windows.
if(WIN32)
  find_path(NDVERBS_GTEST_SOURCE src/gtest-all.cc PATHS /usr/src/googletest/googletest REQUIRED)
  add_library(ndverbs_gtest STATIC "${NDVERBS_GTEST_SOURCE}/src/gtest-all.cc")
  target_include_directories(ndverbs_gtest SYSTEM PUBLIC "${NDVERBS_GTEST_SOURCE}/include"
                             PRIVATE "${NDVERBS_GTEST_SOURCE}")
  target_compile_options(ndverbs_gtest PRIVATE -O0 -w)
  add_library(ndverbs_gtest_main STATIC "${NDVERBS_GTEST_SOURCE}/src/gtest_main.cc")
  target_link_libraries(ndverbs_gtest_main PUBLIC ndverbs_gtest)
  add_library(GTest::gtest ALIAS ndverbs_gtest)
  add_library(GTest::gtest_main ALIAS ndverbs_gtest_main)
else()
  find_package(GTest REQUIRED)
endif()

# What a test that uses the provider needs. On Windows the provider lies beside libfabric.dll.
set(NDVERBS_FABRIC_TEST_ENVIRONMENT FI_PROVIDER=ndverbs)
if(NOT WIN32)
  list(APPEND NDVERBS_FABRIC_TEST_ENVIRONMENT "FI_PROVIDER_PATH=${PROJECT_BINARY_DIR}/lib/libfabric")
endif()

# What puts a suite under Windows' rules, in the Windows build; see tests/windows_rules.
if(WIN32)
  set(NDVERBS_WINDOWS_RULES NDVERBS_TEST_WINDOWS_RULES=1)
endif()

# ndverbs_test_program(NAME SOURCES PATTERN... [LINK TARGET...]): a GoogleTest program. It gets
# GoogleTest's main unless it links its own. Not optimised, which halves the time to compile it.
function(ndverbs_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK")
  file(GLOB sources CONFIGURE_DEPENDS ${arg_SOURCES})
  add_executable(${name} ${sources})
  target_compile_options(${name} PRIVATE -O0)
  target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}/tests")
  target_link_libraries(${name} PRIVATE ${arg_LINK} GTest::gtest_main)
endfunction()

# ndverbs_test(NAME PROGRAM TARGET [ARGS ARG...] [ENVIRONMENT NAME=VALUE...] [TIMEOUT SECONDS])
function(ndverbs_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PROGRAM;TIMEOUT" "ARGS;ENVIRONMENT")
  if(NOT arg_TIMEOUT)
    set(arg_TIMEOUT 180)
  endif()
  # Each test has a network of its own. For Windows programs the emulator sees to that.
  set(command ${arg_PROGRAM})
  if(NOT WIN32)
    set(command "${PROJECT_SOURCE_DIR}/lab/isolate" $<TARGET_FILE:${arg_PROGRAM}>)
  endif()
  add_test(NAME ${name} COMMAND ${command} ${arg_ARGS})
  set_tests_properties(${name} PROPERTIES TIMEOUT ${arg_TIMEOUT} ENVIRONMENT "${arg_ENVIRONMENT}"
                                          FAIL_REGULAR_EXPRESSION "\\[  SKIPPED \\]")
endfunction()
