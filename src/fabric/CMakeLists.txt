ndverbs_module(ndverbs-fi SOURCES *.cpp */*.cpp LINK ndverbs_core ndverbs::fabric)
# The provider is one translation unit, so that the data path is inlined across files.
set_target_properties(ndverbs-fi PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_compile_definitions(ndverbs-fi PRIVATE NDVERBS_VERSION_MAJOR=${PROJECT_VERSION_MAJOR}
                                              NDVERBS_VERSION_MINOR=${PROJECT_VERSION_MINOR})
if(NOT WIN32)
  set_target_properties(ndverbs-fi PROPERTIES
                        LIBRARY_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libfabric")
endif()
add_dependencies(ndverbs-fi softnd)
