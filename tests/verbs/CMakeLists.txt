ndverbs_library(ndverbs_verbs_fixture SOURCES fixture/*.cpp
                LINK ndverbs_test_support ndverbs::rdmacm)
target_compile_options(ndverbs_verbs_fixture PRIVATE -O0)

ndverbs_test_program(verbs_test SOURCES *.cpp ${NDVERBS_SYSTEM}/*.cpp
                     LINK ndverbs_verbs_fixture ndverbs_test_support)
add_dependencies(verbs_test ndprofile)
if(WIN32)
  add_dependencies(verbs_test windows_rules)
endif()

ndverbs_adapter_test(verbs iwarp ENVIRONMENT NDVERBS_SOFT=iwarp)
set(adapters roce strict)
if(NOT NDVERBS_SANITIZE AND NOT WIN32)
  list(APPEND adapters iwarp-card connectx5 connectx3)
endif()
foreach(adapter IN LISTS adapters)
  ndverbs_adapter_test(verbs ${adapter})
endforeach()

add_subdirectory(sharing)
