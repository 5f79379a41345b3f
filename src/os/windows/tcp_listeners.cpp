#include "os/windows/tcp_listeners.hpp"

#include "os/platform.hpp"

#include <iphlpapi.h>

#include <algorithm>
#include <new>
#include <span>
#include <vector>

namespace ndverbs::os {
namespace {

template <class Table>
bool table_has_port(const std::vector<std::byte>& bytes, std::uint16_t port) {
  const auto& table = *reinterpret_cast<const Table*>(bytes.data());
  return std::ranges::any_of(
      std::span(&table.table[0], table.dwNumEntries),
      [port](const auto& row) { return ntohs(static_cast<u_short>(row.dwLocalPort)) == port; });
}

}  // namespace

bool may_have_tcp_listener(int family, std::uint16_t port) noexcept try {
  std::vector<std::byte> bytes;
  DWORD size = 4096;
  DWORD result = ERROR_INSUFFICIENT_BUFFER;
  while (result == ERROR_INSUFFICIENT_BUFFER) {
    bytes.resize(size);
    result =
        GetExtendedTcpTable(bytes.data(), &size, FALSE, family, TCP_TABLE_OWNER_PID_LISTENER, 0);
  }
  if (result != NO_ERROR) return true;
  return family == AF_INET ? table_has_port<MIB_TCPTABLE_OWNER_PID>(bytes, port)
                           : table_has_port<MIB_TCP6TABLE_OWNER_PID>(bytes, port);
} catch (const std::bad_alloc&) {
  return true;
}

}  // namespace ndverbs::os
