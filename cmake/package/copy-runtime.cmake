# ndverbs_copy_runtime(TARGET): puts our DLLs beside a Windows program whenever it is linked. Some
# are loaded at run time, so CMake's own TARGET_RUNTIME_DLLS would miss them.
function(ndverbs_copy_runtime target)
  get_property(files GLOBAL PROPERTY NDVERBS_RUNTIME_FILES)
  if(files)
    add_custom_command(TARGET ${target} POST_BUILD
      COMMAND "${CMAKE_COMMAND}" -E copy_if_different ${files} "$<TARGET_FILE_DIR:${target}>"
      VERBATIM)
  endif()
endfunction()
