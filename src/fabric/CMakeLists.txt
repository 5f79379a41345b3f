ndverbs_module(ndverbs-fi SOURCES *.cpp */*.cpp ../rdm/*.cpp LINK ndverbs_core ndverbs::fabric)
# Each endpoint type is one translation unit, so that its data path is inlined across files. That is
# why FI_EP_RDM's engine is compiled here, and not linked.
file(GLOB connected *.cpp info/*.cpp msg/*.cpp)
file(GLOB datagram rxm/*.cpp ../rdm/*.cpp)
set_source_files_properties(${connected} PROPERTIES UNITY_GROUP msg)
set_source_files_properties(${datagram} PROPERTIES UNITY_GROUP rdm)
set_target_properties(ndverbs-fi PROPERTIES UNITY_BUILD_MODE GROUP)
target_compile_definitions(ndverbs-fi PRIVATE NDVERBS_VERSION_MAJOR=${PROJECT_VERSION_MAJOR}
                                              NDVERBS_VERSION_MINOR=${PROJECT_VERSION_MINOR})
if(NOT WIN32)
  set_target_properties(ndverbs-fi PROPERTIES
                        LIBRARY_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libfabric")
endif()
add_dependencies(ndverbs-fi softnd)
