# Defines `ndverbs_fabric_headers`: libfabric's public headers, made usable on Windows.
#
# No package has a Windows libfabric, so the headers for Linux are staged into the build tree. They
# come from the source archive's third-party/, or from the build machine's packages.

find_path(NDVERBS_HOST_INCLUDE_DIR rdma/fabric.h
  HINTS "${PROJECT_SOURCE_DIR}/third-party/include"
  PATHS "${NDVERBS_HOST_PREFIX}/include"
  NO_CMAKE_FIND_ROOT_PATH
  DOC "Folder that holds libfabric's rdma/ and rdma-core's infiniband/")
if(NOT NDVERBS_HOST_INCLUDE_DIR)
  message(FATAL_ERROR "The headers of libfabric and rdma-core were not found. Build from the source "
                      "archive, which has them, or set NDVERBS_HOST_INCLUDE_DIR to the folder that "
                      "holds rdma/fabric.h and infiniband/verbs.h.")
endif()

set(NDVERBS_STAGED_INCLUDE_DIR "${PROJECT_BINARY_DIR}/windows-include")

# ndverbs_stage_header(<header> [<old text> <new text>]...)
function(ndverbs_stage_header header)
  set(source "${NDVERBS_HOST_INCLUDE_DIR}/${header}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${source}")
  set_property(GLOBAL APPEND PROPERTY NDVERBS_STAGED_HEADERS ${header})
  file(READ "${source}" text)
  while(ARGN)
    list(POP_FRONT ARGN old new)
    string(FIND "${text}" "${old}" position)
    if(position EQUAL -1)
      message(FATAL_ERROR "${source} lacks the text '${old}', which the Windows build replaces.")
    endif()
    string(REPLACE "${old}" "${new}" text "${text}")
  endwhile()
  # Unlike file(WRITE), this leaves an unchanged file's time alone.
  file(CONFIGURE OUTPUT "${NDVERBS_STAGED_INCLUDE_DIR}/${header}" CONTENT "@text@" @ONLY)
endfunction()

# MinGW's file names are lower case, which matters when cross-compiling.
ndverbs_stage_header(rdma/fabric.h "<BaseTsd.h>" "<basetsd.h>")
ndverbs_stage_header(rdma/fi_errno.h "<errno.h>" "<ndverbs/errno.h>")
foreach(name fi_atomic fi_cm fi_collective fi_domain fi_endpoint fi_eq fi_ext fi_rma fi_tagged
             fi_trigger providers/fi_log providers/fi_prov)
  ndverbs_stage_header(rdma/${name}.h)
endforeach()

add_library(ndverbs_fabric_headers INTERFACE)
target_include_directories(ndverbs_fabric_headers SYSTEM INTERFACE
  "${NDVERBS_STAGED_INCLUDE_DIR}" "${PROJECT_SOURCE_DIR}/include/windows")
target_include_directories(ndverbs_fabric_headers INTERFACE "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(ndverbs_fabric_headers INTERFACE ws2_32)
