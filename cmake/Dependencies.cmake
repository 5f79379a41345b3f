# Third-party code, all from the build machine's packages.
find_package(Threads REQUIRED)

# ndverbs_header_library(NAME FOLDER): the headers in the build machine's include/FOLDER. They are
# copied, since a cross compiler must not see the C library's headers beside them.
function(ndverbs_header_library name folder)
  find_path(${name}_HEADERS "${folder}" PATHS /usr/include /usr/local/include REQUIRED
            NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
  file(COPY "${${name}_HEADERS}/${folder}" DESTINATION "${PROJECT_BINARY_DIR}/third-party")
  add_library(${name} INTERFACE)
  target_include_directories(${name} SYSTEM INTERFACE "${PROJECT_BINARY_DIR}/third-party")
endfunction()

ndverbs_header_library(ndverbs_fmt fmt)

if(WIN32)
  include("${CMAKE_CURRENT_LIST_DIR}/WindowsHeaders.cmake" OPTIONAL)
else()
  find_library(NDVERBS_LIBFABRIC fabric REQUIRED)
  add_library(ndverbs_fabric_headers INTERFACE)
  target_include_directories(ndverbs_fabric_headers INTERFACE "${PROJECT_SOURCE_DIR}/include")
  add_library(ndverbs_stock_fabric INTERFACE)
  target_link_libraries(ndverbs_stock_fabric INTERFACE ndverbs_fabric_headers
                                                       "${NDVERBS_LIBFABRIC}")
  add_library(ndverbs::fabric ALIAS ndverbs_stock_fabric)
endif()
