# ndverbs_use_ucrt(TARGET): builds a C target on the Universal C Runtime, as Visual Studio would,
# instead of MinGW's msvcrt. C++ cannot follow, since the packaged libstdc++ needs msvcrt.
include_guard()

function(ndverbs_use_ucrt target)
  target_compile_definitions(${target} PRIVATE _UCRT)
  target_compile_options(${target} PRIVATE -Wno-format)  # GCC checks against msvcrt's printf.
  target_link_options(${target} PRIVATE -nodefaultlibs)
  target_link_libraries(${target} PRIVATE
    -Wl,--start-group mingw32 gcc mingwex ucrt kernel32 -Wl,--end-group)
endfunction()
