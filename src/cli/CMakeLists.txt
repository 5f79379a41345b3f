ndverbs_header_library(ndverbs_cli11 CLI11 CLI11::CLI11 CLI)
ndverbs_header_library(ndverbs_json nlohmann_json nlohmann_json::nlohmann_json nlohmann)
if(NOT CMAKE_CROSSCOMPILING)
  target_link_libraries(ndverbs_cli11 INTERFACE CLI11::CLI11)  # vcpkg's is not header-only.
endif()

ndverbs_library(ndverbs_cli SOURCES *.cpp LINK ndverbs_core ndverbs::fabric ndverbs_json)
add_executable(ndverbs main/main.cpp)
target_link_libraries(ndverbs PRIVATE ndverbs_cli ndverbs_cli11)
target_compile_definitions(ndverbs_cli PUBLIC NDVERBS_VERSION="${PROJECT_VERSION}")
add_dependencies(ndverbs ndverbs-fi)

# The two header libraries are slow to optimise, and nothing that is timed runs in them.
set_target_properties(ndverbs_cli PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
if(NOT MSVC)
  target_compile_options(ndverbs_cli PRIVATE -Og)
  target_compile_options(ndverbs PRIVATE -O0)
endif()
