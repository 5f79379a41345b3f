ndverbs_library(ndverbs_rdm SOURCES *.cpp LINK ndverbs_base)
if(NDVERBS_SANITIZE MATCHES "address")
  target_compile_definitions(ndverbs_rdm PRIVATE NDVERBS_ASAN)
endif()
