# Install rules, and the target `dist`, which leaves dist/<system>/ and an archive of it.
# The layout is fixed, because our libraries find each other by relative paths.

set(NDVERBS_DIST_DIR "${PROJECT_SOURCE_DIR}/dist" CACHE PATH "Where the target `dist` writes")

# ndverbs_install(FOLDER TARGET...): installs libraries or programs, without import libraries.
function(ndverbs_install folder)
  foreach(target IN LISTS ARGN)
    if(TARGET ${target})
      install(TARGETS ${target} RUNTIME DESTINATION ${folder} LIBRARY DESTINATION ${folder})
      add_dependencies(dist ${target})
    endif()
  endforeach()
endfunction()

set(package_name "ndverbs-${PROJECT_VERSION}-${NDVERBS_SYSTEM}")
if(WIN32)
  set(archive cf "${package_name}.zip" --format=zip)
else()
  set(archive czf "${package_name}.tar.gz")
endif()
set(tree "${NDVERBS_DIST_DIR}/${NDVERBS_SYSTEM}")
add_custom_target(dist
  COMMAND "${CMAKE_COMMAND}" -E rm -rf "${tree}"
  COMMAND "${CMAKE_COMMAND}" --install "${PROJECT_BINARY_DIR}" --prefix "${tree}" --strip
  COMMAND "${CMAKE_COMMAND}" -E chdir "${NDVERBS_DIST_DIR}"
          "${CMAKE_COMMAND}" -E tar ${archive} ${NDVERBS_SYSTEM}
  VERBATIM)

install(DIRECTORY include/rdma DESTINATION include)
install(FILES LICENSE DESTINATION share/doc/ndverbs)
install(DIRECTORY DESTINATION bin)

if(WIN32)
  ndverbs_install(bin ndverbs_loader ndverbs-fi softnd)
  install(DIRECTORY include/windows/ "${NDVERBS_STAGED_INCLUDE_DIR}/" DESTINATION include)
  include("${CMAKE_CURRENT_LIST_DIR}/ImportLibraries.cmake")
else()
  ndverbs_install(lib/libfabric ndverbs-fi)
  ndverbs_install(lib softnd)
endif()
