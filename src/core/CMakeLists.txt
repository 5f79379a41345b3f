ndverbs_library(ndverbs_core SOURCES *.cpp LINK ndverbs_base ndverbs_spi)
