ndverbs_library(ndverbs_os SOURCES os/*.cpp os/${NDVERBS_SYSTEM}/*.cpp LINK Threads::Threads)
if(WIN32)
  target_link_libraries(ndverbs_os PUBLIC bcrypt ws2_32 iphlpapi ntdll synchronization ole32
                                          oleaut32)
  # Only the command uses these. Apart, they bring their system DLLs into none of our libraries.
  set_source_files_properties(os/windows/firewall.cpp os/windows/permissions.cpp
                              os/windows/system_probes.cpp os/windows/captured_errors.cpp
                              PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
else()
  target_link_libraries(ndverbs_os PUBLIC ${CMAKE_DL_LIBS})
endif()

ndverbs_library(ndverbs_base SOURCES base/*.cpp LINK ndverbs_os ndverbs_fmt)
ndverbs_library(ndverbs_spi SOURCES spi/*.cpp LINK ndverbs_os)

ndverbs_add_subdirectories(*)
