# Libraries that are preloaded into Debian's programs, each to remove a race from one of them.
foreach(program fi_pingpong qperf rping)
  ndverbs_module(mended_${program} SOURCES ${program}.c LINK ${CMAKE_DL_LIBS})
  set_target_properties(mended_${program} PROPERTIES C_VISIBILITY_PRESET default)
  add_dependencies(lab_interop mended_${program})
endforeach()
