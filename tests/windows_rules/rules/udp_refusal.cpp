// When a datagram draws ICMP's "port unreachable", Windows fails the socket's next receive with
// WSAECONNRESET, and names the destination as the sender. Wine reports nothing. The rule covers
// IPv4's loopback addresses, where it can see which ports are open.
#include "../rules.hpp"
#include "../socket_notes.hpp"
#include "os/address.hpp"

#include <iphlpapi.h>
#include <mswsock.h>

#include <cstring>
#include <utility>

namespace ndverbs::windows_rules::udp_refusal {
namespace {

// A socket sends this to itself, which makes it readable as the ICMP message would.
struct Notice {
  static constexpr std::uint64_t kMark = 0x4E4F'5F50'4F52'5421;

  std::uint64_t mark;
  sockaddr_in destination;
};

// The address that this process has bound a socket to.
struct Place {
  sockaddr_in address{};
};
using Places = SocketNotes<Place>;

decltype(&bind) next_bind = nullptr;
decltype(&sendto) next_send = nullptr;
decltype(&WSAIoctl) next_control = nullptr;
LPFN_WSARECVMSG next_receive = nullptr;

bool takes(ULONG host, DWORD port, const sockaddr_in& destination) {
  return port == destination.sin_port &&
         (host == INADDR_ANY || host == destination.sin_addr.s_addr);
}

// The system's table is slow to read, so this process's own sockets come first.
bool is_open(const sockaddr_in& destination) {
  const bool ours = Places::use([&](auto& places) {
    return std::ranges::any_of(places, [&](const auto& entry) {
      const sockaddr_in& bound = entry.second.address;
      return takes(bound.sin_addr.s_addr, bound.sin_port, destination);
    });
  });
  if (ours) return true;
  std::vector<std::byte> bytes(65536);
  auto size = static_cast<DWORD>(bytes.size());
  auto* const table = reinterpret_cast<MIB_UDPTABLE*>(bytes.data());
  return GetUdpTable(table, &size, FALSE) != NO_ERROR ||
         std::ranges::any_of(
             std::span(&table->table[0], table->dwNumEntries),
             [&](const auto& row) { return takes(row.dwLocalAddr, row.dwLocalPort, destination); });
}

int WSAAPI bind_and_note(SOCKET socket, const sockaddr* address, int size) {
  if (next_bind(socket, address, size) != 0) return SOCKET_ERROR;
  int type = 0;
  int length = sizeof type;
  getsockopt(socket, SOL_SOCKET, SO_TYPE, reinterpret_cast<char*>(&type), &length);
  if (type != SOCK_DGRAM || address->sa_family != AF_INET) return 0;
  Places::change(socket, [&](Place& place) {
    length = sizeof place.address;
    getsockname(socket, reinterpret_cast<sockaddr*>(&place.address), &length);
  });
  return 0;
}

int WSAAPI send_or_be_refused(SOCKET socket, const char* bytes, int size, int flags,
                              const sockaddr* to, int to_size) {
  const auto destination = os::SocketAddress::from(to, to_size);
  sockaddr_in self = Places::of(socket).address;
  if (self.sin_port == 0 || !destination || !destination->is_loopback()) {
    return next_send(socket, bytes, size, flags, to, to_size);
  }
  const Notice notice{Notice::kMark, *reinterpret_cast<const sockaddr_in*>(to)};
  if (is_open(notice.destination)) return next_send(socket, bytes, size, flags, to, to_size);
  if (self.sin_addr.s_addr == INADDR_ANY) self.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  next_send(socket, reinterpret_cast<const char*>(&notice), sizeof notice, 0,
            reinterpret_cast<sockaddr*>(&self), sizeof self);
  return size;
}

int WSAAPI receive_or_report(SOCKET socket, WSAMSG* message, DWORD* received,
                             OVERLAPPED* overlapped, LPWSAOVERLAPPED_COMPLETION_ROUTINE routine) {
  if (next_receive(socket, message, received, overlapped, routine) != 0) return SOCKET_ERROR;
  Notice notice{};
  if (*received == sizeof notice) std::memcpy(&notice, message->lpBuffers->buf, sizeof notice);
  if (notice.mark != Notice::kMark) return 0;
  std::memcpy(message->name, &notice.destination, sizeof notice.destination);
  return fail_with(WSAECONNRESET);
}

int WSAAPI control(SOCKET socket, DWORD code, void* in, DWORD in_size, void* out, DWORD out_size,
                   DWORD* returned, OVERLAPPED* overlapped,
                   LPWSAOVERLAPPED_COMPLETION_ROUTINE routine) {
  const int result =
      next_control(socket, code, in, in_size, out, out_size, returned, overlapped, routine);
  if (result == 0) redirect_receive_message(code, in, out, receive_or_report, next_receive);
  return result;
}

const Rule rule([](HMODULE module) {
  return Places::attach(module) && os::redirect_import(module, "bind", bind_and_note, next_bind) &&
         os::redirect_import(module, "sendto", send_or_be_refused, next_send) &&
         os::redirect_import(module, "WSAIoctl", control, next_control);
});

}  // namespace
}  // namespace ndverbs::windows_rules::udp_refusal
