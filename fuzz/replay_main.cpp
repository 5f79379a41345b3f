// Runs each target on its seeds, on seeded damage to them, and on its folder of the corpus.
#include <filesystem>
#include <fstream>
#include <random>

#include "target.hpp"

namespace ndverbs::fuzz {
namespace {

std::vector<Data> inputs_for(const Target& target, const std::filesystem::path& corpus) {
  constexpr int kDamagedCopies = 100;
  std::mt19937 random(1);
  std::vector<Data> inputs;
  for (const Data& seed : target.seeds()) {
    inputs.push_back(seed);
    for (int copy = 0; copy < kDamagedCopies; ++copy) {
      inputs.emplace_back(seed)[random() % seed.size()] = static_cast<std::byte>(random());
    }
  }
  std::error_code no_folder;
  for (const auto& file : std::filesystem::directory_iterator(corpus / target.name, no_folder)) {
    Data& input = inputs.emplace_back(file.file_size());
    std::ifstream(file.path(), std::ios::binary)
        .read(reinterpret_cast<char*>(input.data()), static_cast<std::streamsize>(input.size()));
  }
  return inputs;
}

}  // namespace
}  // namespace ndverbs::fuzz

int main(int count, char** arguments) {
  using namespace ndverbs::fuzz;
  check(count == 2, "the one argument is the corpus folder");
  for (const Target& target : targets()) {
    const std::vector<Data> inputs = inputs_for(target, arguments[1]);
    for (const Data& input : inputs) target.run(Input(input));
    std::printf("%s: %zu inputs\n", target.name, inputs.size());
  }
}
