#include "threads.hpp"

TEST(Threads, One) { ndverbs::bench::run_threads(1); }
TEST(Threads, Two) { ndverbs::bench::run_threads(2); }
