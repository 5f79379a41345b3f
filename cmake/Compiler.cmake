# Language, warnings and output layout for every target.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# The build tree has the layout of the package, so that tests find libraries as users do.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")

if(MSVC)
  add_compile_options(/W3 /bigobj /utf-8 /permissive- /Zc:__cplusplus)
  # Our libraries share the program's standard error, so they must share its runtime.
  set(CMAKE_MSVC_RUNTIME_LIBRARY MultiThreadedDLL)
  add_compile_definitions(_CRT_SECURE_NO_WARNINGS)
else()
  add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
endif()

if(WIN32)
  set(NDVERBS_SYSTEM windows)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
  set(CMAKE_SHARED_LIBRARY_PREFIX "")
  set(CMAKE_SHARED_MODULE_PREFIX "")
  # libfabric's headers include <windows.h> ahead of any of ours.
  add_compile_definitions(_WIN32_WINNT=0x0A00 NOMINMAX=1)
  if(MINGW)
    add_compile_options(-Wa,-mbig-obj)
    add_link_options(-static)
  endif()
else()
  set(NDVERBS_SYSTEM linux)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
endif()

if(NDVERBS_SANITIZE)
  # ND objects are called through interfaces that carry no C++ type across libraries.
  set(sanitize -fsanitize=${NDVERBS_SANITIZE} -fno-sanitize=vptr -fno-sanitize-recover=all)
  add_compile_options(${sanitize} -fno-omit-frame-pointer)
  add_link_options(${sanitize})
  add_compile_definitions(_GLIBCXX_ASSERTIONS NDVERBS_CHECKS_ASSERTIONS=true)
  if(NDVERBS_SANITIZE MATCHES address)
    add_compile_definitions(NDVERBS_ASAN)
  endif()
endif()

find_program(NDVERBS_CCACHE ccache)
if(NDVERBS_CCACHE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_CXX_COMPILER_LAUNCHER "${CMAKE_COMMAND}" -E env "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}"
                                  CCACHE_NOHASHDIR=1 "${NDVERBS_CCACHE}")
endif()
