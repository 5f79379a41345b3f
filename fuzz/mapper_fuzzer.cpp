// The iWARP port mapper's datagrams.
#include "soft/iwarp/port_mapping.hpp"
#include "target.hpp"

namespace ndverbs::fuzz {
namespace {

using soft::iwarp::MapperMessage;

void run_mapper(Input input) {
  const soft::ConstBytes datagram = input.bytes(SIZE_MAX);
  const std::optional<MapperMessage> message = MapperMessage::parse(datagram);
  if (!message) return;
  MapperMessage::Storage storage;
  check(MapperMessage::parse(message->encode(storage)) == message, "it encodes as it was");
  if (const std::optional<MapperMessage> answer = answer_to(*message)) {
    check(answer->encode(storage).size() < datagram.size(),
          "an answer is shorter than its request");
    check(!answer_to(*answer), "an answer draws no answer");
  }
}

std::vector<Data> mapper_seeds() {
  std::vector<Data> seeds;
  for (const int family : {AF_INET, AF_INET6}) {
    const os::SocketAddress host = os::SocketAddress::wildcard(family).as_destination();
    for (const auto type : {MapperMessage::Type::kRequest, MapperMessage::Type::kAccept}) {
      MapperMessage::Storage storage;
      append(seeds.emplace_back(),
             MapperMessage{type, 7, host.with_port(1), host.with_port(2)}.encode(storage));
    }
  }
  return seeds;
}

const bool mapper_added = add_target({"mapper", run_mapper, mapper_seeds});

}  // namespace
}  // namespace ndverbs::fuzz
