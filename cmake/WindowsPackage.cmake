# What only the Windows package has. Package.cmake includes this.

# ndverbs_install_windows(TARGET DESCRIPTION): installs a DLL or program, with a version resource.
function(ndverbs_install_windows target description)
  get_target_property(type ${target} TYPE)
  set(file_type 2)
  if(type STREQUAL EXECUTABLE)
    set(file_type 1)
  endif()
  # Compiled here, since CMake would give the resource compiler the C++ compiler's options.
  # The names are relative, since llvm-rc takes a path that begins with /c or /d for an option.
  set(resource "${target}-${PROJECT_VERSION}")
  configure_file("${templates}/version.rc.in" "${generated}/${resource}.rc" @ONLY)
  if(MSVC)
    set(compiled "${resource}.res")
    set(options /nologo /fo "${compiled}" "${resource}.rc")
  else()
    set(compiled "${resource}.o")
    set(options -O coff "${resource}.rc" "${compiled}")
  endif()
  if("${generated}/${resource}.rc" IS_NEWER_THAN "${generated}/${compiled}")
    execute_process(COMMAND "${CMAKE_RC_COMPILER}" ${options} WORKING_DIRECTORY "${generated}"
                    COMMAND_ERROR_IS_FATAL ANY)
  endif()
  target_link_options(${target} PRIVATE "${generated}/${compiled}")
  ndverbs_install(bin ${target})
endfunction()

ndverbs_install_windows(ndverbs_loader "libfabric for NetworkDirect")
ndverbs_install_windows(ndverbs-fi "The libfabric provider ndverbs")
ndverbs_install_windows(softnd "A software NetworkDirect provider")
ndverbs_install_windows(ibverbs "libibverbs for NetworkDirect")
ndverbs_install_windows(rdmacm "librdmacm for NetworkDirect")
ndverbs_install_windows(ndverbs "The ndverbs command")
install(DIRECTORY include/windows/ include/verbs/ "${NDVERBS_STAGED_INCLUDE_DIR}/" DESTINATION include)
install(FILES "${templates}/ndverbs.props" DESTINATION .)

if(NOT MSVC)
  find_program(NDVERBS_LLVM_DLLTOOL NAMES llvm-dlltool-19 llvm-dlltool REQUIRED)
endif()

# ndverbs_linkable(NAME EXPORT_LIST VERSION LIBRARIES): libNAME's .lib and pkg-config files. VERSION
# is that of the interface, which is what builds test for.
function(ndverbs_linkable name exports version libraries)
  set(library "${generated}/lib${name}")
  if(MSVC)
    set(make "${CMAKE_AR}" /nologo /machine:x64 "/def:${exports}" "/out:${library}.lib")
  else()
    set(make "${NDVERBS_LLVM_DLLTOOL}" -m i386:x86-64 -d "${exports}" -l "${library}.lib")
  endif()
  add_custom_command(OUTPUT "${library}.lib" COMMAND ${make} DEPENDS "${exports}" VERBATIM)
  target_sources(ndverbs_import_libraries PRIVATE "${library}.lib")
  configure_file("${templates}/library.pc.in" "${library}.pc" @ONLY)
  install(FILES "${library}.lib" DESTINATION lib)
  install(FILES "${library}.pc" DESTINATION lib/pkgconfig)
endfunction()

add_custom_target(ndverbs_import_libraries ALL)
add_dependencies(archive ndverbs_import_libraries)
set(verbs "${PROJECT_BINARY_DIR}/src/verbs")
ndverbs_linkable(fabric "${templates}/libfabric.def" 1.17.0 -lfabric)
ndverbs_linkable(ibverbs "${verbs}/libibverbs.def" 1.14 -libverbs)
ndverbs_linkable(rdmacm "${verbs}/librdmacm.def" 1.3 "-lrdmacm -libverbs")

ndverbs_install_notices(libfabric-dev libibverbs-dev librdmacm-dev)
install(FILES "${templates}/README.md" DESTINATION .)
include("${CMAKE_CURRENT_LIST_DIR}/SourceArchive.cmake")
if(MSVC)
  return()
endif()

# MinGW's libfabric has the address functions of Winsock too, so that -lfabric alone links a Linux
# program. They get an import table of their own, which lets a program name -lws2_32 as well.
file(CONFIGURE OUTPUT "${generated}/merge.mri"
     CONTENT "OPEN libfabric.dll.a\nADDLIB winsock.a\nSAVE\nEND\n")
add_custom_command(OUTPUT "${generated}/libfabric.dll.a"
  COMMAND "${CMAKE_DLLTOOL}" -d "${templates}/winsock-addresses.def" -l winsock.a
  COMMAND "${CMAKE_COMMAND}" -E copy "$<TARGET_LINKER_FILE:ndverbs_loader>" libfabric.dll.a
  COMMAND "${CMAKE_AR}" -M < merge.mri
  DEPENDS ndverbs_loader "${templates}/winsock-addresses.def"
  WORKING_DIRECTORY "${generated}")
target_sources(ndverbs_import_libraries PRIVATE "${generated}/libfabric.dll.a")
install(FILES "${generated}/libfabric.dll.a" "$<TARGET_LINKER_FILE:ibverbs>"
              "$<TARGET_LINKER_FILE:rdmacm>" DESTINATION lib)

ndverbs_install_notices(mingw-w64-common gcc-mingw-w64-base)
