// The MPA Request and Reply.
#include "soft/iwarp/mpa.hpp"
#include "target.hpp"

namespace ndverbs::fuzz {
namespace {

using soft::iwarp::MpaFrame;
using soft::iwarp::MpaReader;
using soft::iwarp::Role;

std::optional<MpaFrame> read_mpa_frame(Input input, Role sender, std::size_t step) {
  MpaReader reader(sender);
  while (!input.empty()) {
    const soft::ConstBytes piece = input.bytes(std::min(step, reader.space().size()));
    std::ranges::copy(piece, reader.space().begin());
    const MpaReader::Progress progress = reader.advance(piece.size());
    if (progress == MpaReader::Progress::kComplete) return reader.frame();
    if (progress == MpaReader::Progress::kMalformed) break;
  }
  return std::nullopt;
}

void run_mpa(Input input) {
  const std::size_t step = 1 + input.number();
  for (const Role sender : {Role::kInitiator, Role::kResponder}) {
    const std::optional<MpaFrame> frame = read_mpa_frame(input, sender, step);
    check(frame == read_mpa_frame(input, sender, 1), "the split changes nothing");
    if (!frame) continue;
    check(frame == read_mpa_frame(Input(encode(*frame, sender)), sender, step),
          "it encodes as it was");
    const soft::ConnParams ours{16, 16, {}};
    const auto params = initiator_params(ours, false, *frame);
    check(!params || params->ord <= ours.ord, "our limit holds");
    const MpaFrame reply = make_reply(*frame, ours, false);
    check(
        read_mpa_frame(Input(encode(reply, Role::kResponder)), Role::kResponder, step).has_value(),
        "our reply is well formed");
  }
}

std::vector<Data> mpa_seeds() {
  std::vector<Data> seeds;
  for (const Role sender : {Role::kInitiator, Role::kResponder}) {
    for (const std::uint8_t revision : {1, 2}) {
      append(seeds.emplace_back(1, std::byte{6}),
             encode(soft::iwarp::make_request({4, 4, Data(9)}, true, revision), sender));
    }
  }
  return seeds;
}

const bool mpa_added = add_target({"mpa", run_mpa, mpa_seeds});

}  // namespace
}  // namespace ndverbs::fuzz
