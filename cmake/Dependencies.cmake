# Third-party code, all from packages: the system's, or those of vcpkg.json.
find_package(Threads REQUIRED)

# A cross compiler for Windows borrows header-only libraries from the build machine.
set(NDVERBS_HOST_PACKAGES "")
if(CMAKE_CROSSCOMPILING)
  set(NDVERBS_HOST_PREFIX /usr CACHE PATH "Where the build machine's own packages are")
  file(GLOB NDVERBS_HOST_PACKAGES "${NDVERBS_HOST_PREFIX}/lib/*/cmake")
  list(APPEND NDVERBS_HOST_PACKAGES "${NDVERBS_HOST_PREFIX}")
endif()

# ndverbs_header_library(NAME PACKAGE TARGET FOLDER): the headers in FOLDER of a package's target.
# They are copied, since a cross compiler must not see the C library's headers beside them.
function(ndverbs_header_library name package target folder)
  find_package(${package} CONFIG REQUIRED PATHS ${NDVERBS_HOST_PACKAGES} NO_CMAKE_FIND_ROOT_PATH)
  get_target_property(folders ${target} INTERFACE_INCLUDE_DIRECTORIES)
  list(GET folders 0 headers)
  file(COPY "${headers}/${folder}" DESTINATION "${PROJECT_BINARY_DIR}/third-party")
  add_library(${name} INTERFACE)
  target_include_directories(${name} SYSTEM INTERFACE "${PROJECT_BINARY_DIR}/third-party")
  set_target_properties(${name} PROPERTIES NDVERBS_VERSION "${${package}_VERSION}")
endfunction()

ndverbs_header_library(ndverbs_fmt fmt fmt::fmt-header-only fmt)
# With version 9, base/log.cpp compiles fmt's own code once, which depends on its internals.
get_target_property(fmt_version ndverbs_fmt NDVERBS_VERSION)
if(fmt_version VERSION_GREATER_EQUAL 10)
  target_compile_definitions(ndverbs_fmt INTERFACE FMT_HEADER_ONLY)
endif()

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
