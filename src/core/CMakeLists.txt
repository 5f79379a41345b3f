ndverbs_library(ndverbs_core SOURCES *.cpp */*.cpp LINK ndverbs_base ndverbs_spi)
