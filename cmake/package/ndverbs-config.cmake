# find_package(ndverbs): the targets ndverbs::fabric and, on Windows, ndverbs::ibverbs and
# ndverbs::rdmacm; and the function ndverbs_copy_runtime.
include("${CMAKE_CURRENT_LIST_DIR}/copy-runtime.cmake")
if(TARGET ndverbs::fabric)
  return()
endif()
get_filename_component(ndverbs_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

if(NOT WIN32)
  find_library(NDVERBS_LIBFABRIC fabric)
  if(NOT NDVERBS_LIBFABRIC)
    set(ndverbs_FOUND FALSE)
    set(ndverbs_NOT_FOUND_MESSAGE "On Linux ndverbs needs the system's libfabric (libfabric-dev).")
    return()
  endif()
  add_library(ndverbs::fabric UNKNOWN IMPORTED)
  set_target_properties(ndverbs::fabric PROPERTIES IMPORTED_LOCATION "${NDVERBS_LIBFABRIC}"
                        INTERFACE_INCLUDE_DIRECTORIES "${ndverbs_PREFIX}/include")
  return()
endif()

foreach(ndverbs_name fabric ibverbs rdmacm)
  add_library(ndverbs::${ndverbs_name} SHARED IMPORTED)
  set_target_properties(ndverbs::${ndverbs_name} PROPERTIES
    IMPORTED_LOCATION "${ndverbs_PREFIX}/bin/lib${ndverbs_name}.dll"
    IMPORTED_IMPLIB "${ndverbs_PREFIX}/lib/lib${ndverbs_name}${CMAKE_IMPORT_LIBRARY_SUFFIX}"
    INTERFACE_INCLUDE_DIRECTORIES "${ndverbs_PREFIX}/include"
    INTERFACE_LINK_LIBRARIES ws2_32)
endforeach()
set_property(TARGET ndverbs::rdmacm APPEND PROPERTY INTERFACE_LINK_LIBRARIES ndverbs::ibverbs)

set_property(GLOBAL PROPERTY NDVERBS_RUNTIME_FILES "")
foreach(ndverbs_name libfabric ndverbs-fi softnd libibverbs librdmacm)
  set_property(GLOBAL APPEND PROPERTY NDVERBS_RUNTIME_FILES "${ndverbs_PREFIX}/bin/${ndverbs_name}.dll")
endforeach()
unset(ndverbs_name)
