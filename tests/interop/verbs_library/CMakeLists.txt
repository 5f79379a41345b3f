# The programs of test_verbs_library.py.
add_executable(verbs_words words.c)
add_executable(verbs_refusals refusals.c)
set(programs verbs_refusals)

if(WIN32)
  add_executable(verbs_refusals_ucrt refusals.c)
  ndverbs_use_ucrt(verbs_refusals_ucrt)

  # Like a program with Microsoft's static runtime, this has an errno that no DLL knows.
  add_executable(verbs_refusals_static refusals.c private_errno.c)
  target_compile_definitions(verbs_refusals_static
                             PRIVATE NDVERBS_STATIC_RUNTIME _CRTIMP= _errno=private_errno)

  add_executable(verbs_on_windows on_windows.c)
  target_link_libraries(verbs_on_windows PRIVATE example_fabric_steps)
  list(APPEND programs verbs_words verbs_refusals_ucrt verbs_refusals_static verbs_on_windows)
else()
  # Debian's libraries, which are the judge.
  target_link_libraries(verbs_words PRIVATE -lrdmacm -libverbs)
  add_dependencies(lab_interop verbs_words)
endif()

foreach(program IN LISTS programs)
  target_link_libraries(${program} PRIVATE ndverbs::rdmacm)
  add_dependencies(lab_interop ${program})
endforeach()
