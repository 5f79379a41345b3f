ndverbs_module(ndfake SOURCES fake/*.cpp LINK ndverbs_spi)
target_include_directories(ndfake PRIVATE ..)
target_compile_options(ndfake PRIVATE -O0)

# One program for the small layers, since each program is slow to compile and to start under Wine.
ndverbs_test_program(unit_test SOURCES ../os/*.cpp ../os/${NDVERBS_SYSTEM}/*.cpp ../base/*.cpp *.cpp
                     LINK ndverbs_test_support ndverbs_core)
add_dependencies(unit_test softnd ndfake ndprofile)
ndverbs_test(unit PROGRAM unit_test)
