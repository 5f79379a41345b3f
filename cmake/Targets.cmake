# ndverbs_add_subdirectories(PATTERN...): adds each matching folder that has a CMakeLists.txt.
function(ndverbs_add_subdirectories)
  list(TRANSFORM ARGN APPEND /CMakeLists.txt OUTPUT_VARIABLE patterns)
  file(GLOB lists CONFIGURE_DEPENDS ${patterns})
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory("${folder}")
  endforeach()
endfunction()

# ndverbs_library(NAME SOURCES PATTERN... [LINK TARGET...]): one layer, as a static library.
function(ndverbs_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK")
  file(GLOB sources CONFIGURE_DEPENDS ${arg_SOURCES})
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC "${PROJECT_SOURCE_DIR}/src")
  target_link_libraries(${name} PUBLIC ${arg_LINK})
endfunction()

# ndverbs_module(NAME SOURCES PATTERN... [LINK TARGET...]): a library that is loaded at run time.
# It exports only what is marked NDVERBS_EXPORT.
function(ndverbs_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK")
  file(GLOB sources CONFIGURE_DEPENDS ${arg_SOURCES})
  add_library(${name} MODULE ${sources})
  target_link_libraries(${name} PRIVATE ${arg_LINK})
  if(NOT WIN32)
    target_link_options(${name} PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined)
  endif()
endfunction()
