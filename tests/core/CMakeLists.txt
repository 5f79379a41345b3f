# One program for the small layers, since each program is slow to compile and to start under Wine.
ndverbs_test_program(unit_test SOURCES ../os/*.cpp ../base/*.cpp *.cpp
                     LINK ndverbs_test_support ndverbs_base)
ndverbs_test(unit PROGRAM unit_test)
