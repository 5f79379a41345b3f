ndverbs_library(ndverbs_soft
                SOURCES network_stack.cpp network_stacks.cpp reactor.cpp settings.cpp sleeper.cpp
                        transport.cpp wire/crc.cpp
                        queues/*.cpp iwarp/*.cpp roce/*.cpp iwarp/*/*.cpp roce/*/*.cpp nd/*.cpp
                LINK ndverbs_base ndverbs_spi)
# One translation unit, so that the data path is inlined across its files.
set_target_properties(ndverbs_soft PROPERTIES UNITY_BUILD_BATCH_SIZE 0)

# Chosen at run time, so nothing else may be compiled for these instructions.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(AMD64|x86_64)$" OR (WIN32 AND NOT CMAKE_SYSTEM_PROCESSOR))
  target_sources(ndverbs_soft PRIVATE wire/crc_fold_pclmul.cpp wire/crc_fold_vpclmul.cpp)
  if(CMAKE_CXX_COMPILER_ID STREQUAL MSVC)
    set_source_files_properties(wire/crc_fold_vpclmul.cpp PROPERTIES COMPILE_OPTIONS /arch:AVX2)
  else()
    set_source_files_properties(wire/crc_fold_pclmul.cpp PROPERTIES COMPILE_OPTIONS -mpclmul)
    # MinGW does not align the stack for wide registers.
    set_source_files_properties(wire/crc_fold_vpclmul.cpp PROPERTIES COMPILE_OPTIONS
                                "-mavx2;-mvpclmulqdq;$<$<BOOL:${MINGW}>:-Wa,-muse-unaligned-vector-move>")
  endif()
endif()

ndverbs_module(softnd SOURCES exports.cpp LINK ndverbs_soft)
