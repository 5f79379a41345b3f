# Install rules, and two targets: `archive`, and `dist`, which leaves that and its tree in dist/.
# The layout is fixed, because our libraries find each other by relative paths.
set(templates "${CMAKE_CURRENT_LIST_DIR}/package")
set(generated "${PROJECT_BINARY_DIR}/package")

# A project that has fetched us gets what find_package would give it, and nothing of ours to install.
include("${templates}/copy-runtime.cmake")
if(WIN32)
  foreach(target ndverbs_loader ndverbs-fi softnd ibverbs rdmacm)
    set_property(GLOBAL APPEND PROPERTY NDVERBS_RUNTIME_FILES "$<TARGET_FILE:${target}>")
  endforeach()
endif()
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

set(package "ndverbs-${PROJECT_VERSION}-${NDVERBS_SYSTEM}")
if(WIN32)
  set(archive "${package}.zip")
  set(pack cf "${archive}" --format=zip)
else()
  set(archive "${package}.tar.gz")
  set(pack czf "${archive}")
endif()
file(MAKE_DIRECTORY "${generated}")
add_custom_target(archive
  COMMAND "${CMAKE_COMMAND}" -E rm -rf "${package}"
  COMMAND "${CMAKE_COMMAND}" -DCMAKE_INSTALL_DO_STRIP=ON "-DCMAKE_INSTALL_PREFIX=${generated}/${package}"
          -P "${PROJECT_BINARY_DIR}/cmake_install.cmake"
  COMMAND "${CMAKE_COMMAND}" -E tar ${pack} "${package}"
  WORKING_DIRECTORY "${generated}" VERBATIM)
set(dist "${PROJECT_SOURCE_DIR}/dist")
add_custom_target(dist
  COMMAND "${CMAKE_COMMAND}" -E rm -rf "${dist}/${NDVERBS_SYSTEM}"
  COMMAND "${CMAKE_COMMAND}" -E copy_directory "${package}" "${dist}/${NDVERBS_SYSTEM}"
  COMMAND "${CMAKE_COMMAND}" -E copy "${archive}" "${dist}"
  WORKING_DIRECTORY "${generated}" VERBATIM)
add_dependencies(dist archive)
set(CMAKE_INSTALL_MESSAGE NEVER)

# ndverbs_install(FOLDER TARGET): installs a library or program.
function(ndverbs_install folder target)
  install(TARGETS ${target} RUNTIME DESTINATION ${folder} LIBRARY DESTINATION ${folder})
  add_dependencies(archive ${target})
endfunction()

# ndverbs_find_notice(VARIABLE NAME...): the licence of a package that has one of these names, in the
# source archive, in vcpkg or in Debian. Empty, with a warning, if there is none.
function(ndverbs_find_notice variable)
  set(folders "${PROJECT_SOURCE_DIR}/third-party/licenses")
  foreach(prefix IN LISTS CMAKE_PREFIX_PATH NDVERBS_HOST_PREFIX CMAKE_SYSTEM_PREFIX_PATH)
    list(APPEND folders "${prefix}/share" "${prefix}/share/doc")
  endforeach()
  find_file(notice copyright PATHS ${folders} PATH_SUFFIXES ${ARGN}
            NO_CACHE NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
  if(notice)
    file(REAL_PATH "${notice}" notice)
    set(${variable} "${notice}" PARENT_SCOPE)
  else()
    message(WARNING "The licence of ${ARGV1} was not found, so the package will lack it.")
    set(${variable} "" PARENT_SCOPE)
  endif()
endfunction()

# ndverbs_install_notices(PACKAGE...): the licences of packages whose code or headers we ship. Each
# has Debian's name, and then perhaps a bar and vcpkg's.
function(ndverbs_install_notices)
  foreach(package IN LISTS ARGN)
    string(REPLACE "|" ";" names "${package}")
    list(GET names 0 name)
    ndverbs_find_notice(file ${names})
    if(file)
      install(FILES "${file}" DESTINATION share/doc/ndverbs/licenses RENAME ${name}.txt)
    endif()
  endforeach()
endfunction()

include(CMakePackageConfigHelpers)
write_basic_package_version_file("${generated}/ndverbs-config-version.cmake"
                                 COMPATIBILITY SameMinorVersion)
install(FILES "${templates}/ndverbs-config.cmake" "${templates}/copy-runtime.cmake"
              "${generated}/ndverbs-config-version.cmake" DESTINATION lib/cmake/ndverbs)
install(DIRECTORY include/rdma DESTINATION include)
install(DIRECTORY examples/fabric examples/verbs DESTINATION share/ndverbs/examples)
install(DIRECTORY docs DESTINATION share/doc/ndverbs)
install(FILES LICENSE README.md CHANGELOG.md CONTRIBUTING.md DESTINATION share/doc/ndverbs)
# The manual links to these.
install(FILES fuzz/README.md DESTINATION share/doc/ndverbs/fuzz)
install(FILES "${templates}/README.md" DESTINATION share/doc/ndverbs/cmake/package)
install(FILES examples/nd/rping.cpp DESTINATION share/doc/ndverbs/examples/nd)
ndverbs_install_notices("libfmt-dev|fmt" "libcli11-dev|cli11" "nlohmann-json3-dev|nlohmann-json")

if(WIN32)
  include("${CMAKE_CURRENT_LIST_DIR}/WindowsPackage.cmake")
else()
  ndverbs_install(bin ndverbs)
  ndverbs_install(lib softnd)
  ndverbs_install(lib/libfabric ndverbs-fi)
  ndverbs_install(lib/verbs ibverbs)
  install(FILES "$<TARGET_FILE_DIR:ibverbs>/librdmacm.so.1" DESTINATION lib/verbs)
endif()
