# Two targets: `source_archive`, which packs the last commit with the headers of libfabric and
# rdma-core, since Windows has no package of them; and `dist_source`, which puts that in dist/.
find_package(Git QUIET)
if(NOT Git_FOUND OR NOT EXISTS "${PROJECT_SOURCE_DIR}/.git")
  return()
endif()

set(source "ndverbs-${PROJECT_VERSION}-source")
set(copies "")
get_property(headers GLOBAL PROPERTY NDVERBS_STAGED_HEADERS)
foreach(header IN LISTS headers)
  list(APPEND copies COMMAND "${CMAKE_COMMAND}" -E copy "${NDVERBS_HOST_INCLUDE_DIR}/${header}"
                             "${source}/third-party/include/${header}")
endforeach()
foreach(name libfabric-dev libibverbs-dev librdmacm-dev)
  ndverbs_find_notice(file ${name})
  list(APPEND copies COMMAND "${CMAKE_COMMAND}" -E copy "${file}"
                             "${source}/third-party/licenses/${name}/copyright")
endforeach()

add_custom_target(source_archive
  COMMAND "${CMAKE_COMMAND}" -E rm -rf "${source}"
  COMMAND "${GIT_EXECUTABLE}" -C "${PROJECT_SOURCE_DIR}" archive --prefix=${source}/
          -o "${generated}/source.tar" HEAD
  COMMAND "${CMAKE_COMMAND}" -E tar xf source.tar
  ${copies}
  COMMAND "${CMAKE_COMMAND}" -E tar cf "${source}.zip" --format=zip "${source}"
  WORKING_DIRECTORY "${generated}" VERBATIM)
add_custom_target(dist_source
  COMMAND "${CMAKE_COMMAND}" -E copy "${source}.zip" "${PROJECT_SOURCE_DIR}/dist/${source}.zip"
  WORKING_DIRECTORY "${generated}" VERBATIM)
add_dependencies(dist_source source_archive)
