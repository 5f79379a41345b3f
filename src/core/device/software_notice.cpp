#include "core/device/software_notice.hpp"

#include "base/software_choice.hpp"
#include "core/error.hpp"

namespace ndverbs::core {
namespace {

std::atomic<bool> user_knows_of_software{false};

}  // namespace

void note_software_wanted() noexcept { user_knows_of_software.store(true); }

void announce_software(const AdapterAddress& address, const Adapter& adapter) {
  if (!address.driver->is_software() || base::software_choice()) return;
  if (user_knows_of_software.exchange(true)) return;
  base::warn(
      "no RDMA card has {}, so {} is the software adapter, speaking {}. If there is a card, "
      "install its NetworkDirect driver. Set NDVERBS_SOFT=iwarp to choose software, or off to "
      "forbid it",
      address.address().host(), address.name, transport_name(adapter.traits().transport));
}

void explain_software_failure(const Adapter& adapter, const os::SocketAddress& peer,
                              HRESULT status) noexcept {
  if (!adapter.driver().is_software()) return;
  try {
    base::warn(
        "cannot connect to {0}: {1}. This was the software adapter, speaking {2}; the peer must "
        "be listening, and speak {2} too (see NDVERBS_SOFT)",
        peer.text(), spi::status_text(status), transport_name(adapter.traits().transport));
  } catch (const std::exception&) {
    report_exception();
  }
}

}  // namespace ndverbs::core
