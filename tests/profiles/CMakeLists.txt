# An ND provider that wraps softnd and behaves as the adapter named in NDVERBS_TEST_PROFILE.
ndverbs_module(ndprofile SOURCES *.cpp LINK ndverbs_spi ndverbs_base)
target_include_directories(ndprofile PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_compile_options(ndprofile PRIVATE -O0)
if(TARGET softnd)
  add_dependencies(ndprofile softnd)
endif()
