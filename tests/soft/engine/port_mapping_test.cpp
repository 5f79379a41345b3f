#include "soft/iwarp/port_mapping.hpp"

#include <gtest/gtest.h>

#include "soft/mapper_frames.hpp"

namespace ndverbs::test {
namespace {

using soft::iwarp::MapperMessage;
using soft::iwarp::MapperTimeouts;

Data mapper_answer_to(const Data& datagram) {
  const auto message = MapperMessage::parse(datagram);
  const auto answer = message ? answer_to(*message) : std::nullopt;
  if (!answer) return {};
  MapperMessage::Storage storage;
  const soft::Bytes bytes = answer->encode(storage);
  return {bytes.begin(), bytes.end()};
}

TEST(PortMapping, ARequestIsAcceptedUnchangedInEitherFamily) {
  EXPECT_EQ(mapper_answer_to(mapper_request()), mapper_accept());
  const Data hosts = hex("20010db8") + pattern(12, 1) + hex("20010db8") + pattern(12, 2);
  EXPECT_EQ(mapper_answer_to(hex("06 00 4321 5678 1234 0102030405060708") + hosts + pattern(16)),
            hex("16 00 0000 5678 1234 0102030405060708") + hosts);
}

TEST(PortMapping, NothingButAWholeRequestIsAnswered) {
  for (Data cut = mapper_request(); !cut.empty();) {
    cut.pop_back();
    EXPECT_EQ(mapper_answer_to(cut), Data()) << cut.size();
  }
  for (unsigned first = 0; first < 256; ++first) {
    Data other = mapper_request();
    other[0] = static_cast<std::byte>(first);
    EXPECT_EQ(mapper_answer_to(other).empty(), first != 4 && first != 6) << first;
  }
}

// The milliseconds at which a request is repeated, and then at which we give up, if we do.
std::string mapper_schedule(MapperTimeouts timeouts) {
  std::string events;
  while (timeouts.deadline() != soft::kNever) {
    const soft::Time now = timeouts.deadline();
    const std::string when = std::to_string((now - soft::Time{}) / std::chrono::milliseconds(1));
    if (timeouts.on_deadline(now) == MapperTimeouts::Action::kGiveUp) {
      return events.append("end ").append(when);
    }
    events += when + " ";
  }
  return events;
}

TEST(PortMapping, ARequestIsRepeatedFourTimesAndAFailedConnectWaitsBriefly) {
  MapperTimeouts timeouts{soft::Time{}};
  EXPECT_EQ(mapper_schedule(timeouts), "50 250 1050 4250 ");
  timeouts.on_connect_failed(soft::Time{} + std::chrono::milliseconds(10));
  EXPECT_EQ(mapper_schedule(timeouts), "50 end 210");
}

}  // namespace
}  // namespace ndverbs::test
