ndverbs_library(ndverbs_rdm SOURCES *.cpp LINK ndverbs_base)
