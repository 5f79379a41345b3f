# The package's import libraries.

# MinGW's has the address functions of Winsock too, so that -lfabric alone links a Linux program.
# They get an import table of their own, which lets a program name -lws2_32 as well.
set(imports "${PROJECT_BINARY_DIR}/imports")
set(winsock_list "${CMAKE_CURRENT_LIST_DIR}/exports/winsock-addresses.def")
file(MAKE_DIRECTORY "${imports}")
add_custom_command(OUTPUT "${imports}/libfabric.dll.a"
  COMMAND "${CMAKE_DLLTOOL}" -d "${winsock_list}" -l winsock.a
  COMMAND "${CMAKE_COMMAND}" -E copy "$<TARGET_LINKER_FILE:ndverbs_loader>" libfabric.dll.a
  COMMAND "${CMAKE_AR}" -M < merge.mri
  DEPENDS ndverbs_loader "${winsock_list}"
  WORKING_DIRECTORY "${imports}")
file(CONFIGURE OUTPUT "${imports}/merge.mri" CONTENT "OPEN libfabric.dll.a\nADDLIB winsock.a\nSAVE\nEND\n")
add_custom_target(ndverbs_import_libraries ALL DEPENDS "${imports}/libfabric.dll.a")
add_dependencies(dist ndverbs_import_libraries)
install(FILES "${imports}/libfabric.dll.a" DESTINATION lib)
