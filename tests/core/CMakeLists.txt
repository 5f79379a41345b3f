ndverbs_module(ndfake SOURCES fake/*.cpp LINK ndverbs_spi)
target_include_directories(ndfake PRIVATE ..)
target_compile_options(ndfake PRIVATE -O0)

# One program for the small layers, since each program is slow to compile and to start under Wine.
ndverbs_test_program(unit_test SOURCES ../os/*.cpp ../os/${NDVERBS_SYSTEM}/*.cpp ../base/*.cpp *.cpp
                     LINK ndverbs_test_support ndverbs_core)
add_dependencies(unit_test softnd ndfake ndprofile)
ndverbs_test(unit PROGRAM unit_test)

if(WIN32)
  # A DLL that needs another, which lies in a folder of its own.
  file(CONFIGURE OUTPUT on_path.c CONTENT "__declspec(dllexport) void helper(void) {}\n")
  file(CONFIGURE OUTPUT needs_path.c
       CONTENT "void helper(void);\n__declspec(dllexport) void user(void) { helper(); }\n")
  add_library(on_path SHARED "${CMAKE_CURRENT_BINARY_DIR}/on_path.c")
  set_target_properties(on_path PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/on path")
  add_library(needs_path MODULE "${CMAKE_CURRENT_BINARY_DIR}/needs_path.c")
  target_link_libraries(needs_path PRIVATE on_path)
  add_dependencies(unit_test needs_path)
endif()
