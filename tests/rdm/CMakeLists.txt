ndverbs_test_program(rdm_test SOURCES *.cpp LINK ndverbs_test_support ndverbs_rdm)
ndverbs_test(rdm PROGRAM rdm_test ARGS --gtest_brief=1)
