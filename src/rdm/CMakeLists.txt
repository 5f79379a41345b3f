# The provider compiles these sources itself. The library is for the engine's own tests.
ndverbs_library(ndverbs_rdm SOURCES *.cpp LINK ndverbs_base)
set_target_properties(ndverbs_rdm PROPERTIES EXCLUDE_FROM_ALL ON)
if(NOT MSVC)
  target_compile_options(ndverbs_rdm PRIVATE -Og)
endif()
