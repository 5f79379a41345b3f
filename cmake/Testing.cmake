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

# ndverbs_test(NAME PROGRAM TARGET [BY_SUITE] [ARGS ARG...] [ENVIRONMENT NAME=VALUE...]
#              [TIMEOUT SECONDS])
# With BY_SUITE each GoogleTest suite is a test of its own, NAME/SUITE, so that suites run in parallel
# and a crash hides no other. Each start costs a private network, so this is for programs whose suites
# are long. Under Wine a start costs seconds, and the program stays whole.
function(ndverbs_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "BY_SUITE" "PROGRAM;TIMEOUT" "ARGS;ENVIRONMENT")
  if(NOT arg_TIMEOUT)
    set(arg_TIMEOUT 180)
  endif()
  set(skipped "\\[  SKIPPED \\]")
  # Each test has a network of its own. For Windows programs the emulator sees to that.
  set(isolate "${PROJECT_SOURCE_DIR}/lab/isolate")
  set(program $<TARGET_FILE:${arg_PROGRAM}>)
  if(WIN32)
    add_test(NAME ${name} COMMAND ${arg_PROGRAM} ${arg_ARGS})
  elseif(NOT arg_BY_SUITE)
    add_test(NAME ${name} COMMAND "${isolate}" ${program} ${arg_ARGS})
  else()
    set(script "${CMAKE_CURRENT_BINARY_DIR}/${name}.suites.cmake")
    file(READ "${PROJECT_SOURCE_DIR}/cmake/suites.cmake.in" template)
    string(CONFIGURE "${template}" content @ONLY)
    file(GENERATE OUTPUT "${script}" CONTENT "${content}")
    set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${script}")
    return()
  endif()
  set_tests_properties(${name} PROPERTIES TIMEOUT ${arg_TIMEOUT} ENVIRONMENT "${arg_ENVIRONMENT}"
                                          FAIL_REGULAR_EXPRESSION "${skipped}")
endfunction()

# ndverbs_adapter_test(API ADAPTER [WITHOUT PATTERN...] [ENVIRONMENT NAME=VALUE...]): the cases of
# API_test that apply to a software transport or a vendor profile, by tests/support/abilities.cpp.
function(ndverbs_adapter_test api adapter)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "WITHOUT;ENVIRONMENT")
  set(name ${api}.${adapter})
  if(adapter STREQUAL iwarp)
    # No variable names it, since some cases check what happens when the user has not chosen.
    set(name ${api})
    set(choice "")
  elseif(adapter STREQUAL roce)
    set(choice NDVERBS_SOFT=roce)
  else()
    set(choice NDVERBS_PROVIDERS=$<TARGET_FILE:ndprofile> NDVERBS_TEST_PROFILE=${adapter})
  endif()
  list(JOIN arg_WITHOUT ":" without)
  ndverbs_test(${name} PROGRAM ${api}_test
               ARGS --for-adapter "--gtest_filter=-${without}" --gtest_brief=1
               ENVIRONMENT ${NDVERBS_WINDOWS_RULES} ${choice} ${arg_ENVIRONMENT})
endfunction()
