ndverbs_library(ndverbs_soft
                SOURCES network_stack.cpp network_stacks.cpp reactor.cpp settings.cpp transport.cpp wire/crc.cpp
                        queues/*.cpp iwarp/*.cpp roce/*.cpp iwarp/*/*.cpp roce/*/*.cpp nd/*.cpp
                LINK ndverbs_base ndverbs_spi)
# One translation unit, so that the data path is inlined across its files.
set_target_properties(ndverbs_soft PROPERTIES UNITY_BUILD_BATCH_SIZE 0)

# Chosen at run time, so nothing else may be compiled for these instructions.
include(CheckCXXCompilerFlag)
check_cxx_compiler_flag(-mpclmul NDVERBS_HAS_PCLMUL)
if(NDVERBS_HAS_PCLMUL)
  target_sources(ndverbs_soft PRIVATE wire/crc_fold_pclmul.cpp wire/crc_fold_vpclmul.cpp)
  set_source_files_properties(wire/crc_fold_pclmul.cpp PROPERTIES COMPILE_OPTIONS -mpclmul)
  # MinGW does not align the stack for wide registers.
  set_source_files_properties(wire/crc_fold_vpclmul.cpp PROPERTIES COMPILE_OPTIONS
                              "-mavx2;-mvpclmulqdq;$<$<BOOL:${MINGW}>:-Wa,-muse-unaligned-vector-move>")
endif()

ndverbs_module(softnd SOURCES exports.cpp LINK ndverbs_soft)
