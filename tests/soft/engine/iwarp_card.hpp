// An iWARP card as a peer: the rules that Linux's irdma and cxgb4 drivers apply to what they
// receive, kept with no help from the code under test. It cannot show what their firmware does.
#pragma once

#include <stdexcept>

#include "soft/data.hpp"

namespace ndverbs::test {

// A call throws std::runtime_error, naming the rule, where the driver would end the connection.
class IwarpCard {
 public:
  enum class Vendor : std::uint8_t { kIntel, kChelsio };

  struct Setup {
    Vendor vendor = Vendor::kIntel;
    unsigned revision = 2;
    bool crc = true;
    unsigned ird = 16;
    unsigned ord = 16;
  };

  struct Reply {
    bool rejected = false;
    Data private_data;
  };

  // Ethernet's MSS, on IPv4 with no TCP options. Intel takes no FPDU that is longer.
  static constexpr std::size_t kSegmentBytes = 1460;

  explicit IwarpCard(const Setup& setup) : setup_(setup) {}

  // As the initiator.
  Data request(const Data& private_data) const;
  Reply take_reply(const Data& bytes);
  Data rtr_message() const;

  // As the responder.
  Data take_request(const Data& bytes);
  Data reply(const Reply& decision);

  // One write of the peer's, which starts a segment.
  void take_write(const Data& bytes);
  // FPDUs that span segments, which Intel's driver puts together in software.
  std::size_t unaligned_fpdus() const { return unaligned_fpdus_; }

 private:
  enum class Rtr : std::uint8_t { kNone, kWrite, kRead };
  struct Startup;

  bool is_intel() const { return setup_.vendor == Vendor::kIntel; }
  Startup parse(const Data& bytes, std::string_view key) const;
  Data encode(std::string_view key, unsigned flags, unsigned rtr_bits, const Data& data) const;
  void choose_rtr(const Startup& peers);

  Setup setup_;
  Rtr rtr_ = Rtr::kNone;
  bool awaits_rtr_ = false;
  std::size_t unaligned_fpdus_ = 0;
};

}  // namespace ndverbs::test
