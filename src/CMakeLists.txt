ndverbs_library(ndverbs_os SOURCES os/*.cpp os/${NDVERBS_SYSTEM}/*.cpp LINK Threads::Threads)
if(WIN32)
  target_link_libraries(ndverbs_os PUBLIC bcrypt ws2_32 iphlpapi ntdll synchronization)
else()
  target_link_libraries(ndverbs_os PUBLIC ${CMAKE_DL_LIBS})
endif()

ndverbs_library(ndverbs_base SOURCES base/*.cpp LINK ndverbs_os ndverbs_fmt)
ndverbs_library(ndverbs_spi SOURCES spi/*.cpp LINK ndverbs_os)

ndverbs_add_subdirectories(*)
