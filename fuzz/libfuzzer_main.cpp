// libFuzzer's entry points. The first folder on the command line is given the target's seeds.
#include <fstream>
#include <string>

#include "target.hpp"

extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  const std::span words(*arguments + 1, static_cast<std::size_t>(*count - 1));
  const auto folder = std::ranges::find_if(words, [](const char* word) { return *word != '-'; });
  if (folder == words.end()) return 0;
  int number = 0;
  for (const auto& seed : ndverbs::fuzz::targets().front().seeds()) {
    std::ofstream(*folder + ("/seed-" + std::to_string(++number)), std::ios::binary)
        .write(reinterpret_cast<const char*>(seed.data()),
               static_cast<std::streamsize>(seed.size()));
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::byte* data, std::size_t size) {
  ndverbs::fuzz::targets().front().run(ndverbs::fuzz::Input({data, size}));
  return 0;
}
