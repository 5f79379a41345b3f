// With UDP_RECV_MAX_COALESCED_SIZE, Windows may give one receive several datagrams from one sender,
// of which only the last may be shorter. Wine refuses the option.
#include "../rules.hpp"
#include "../socket_notes.hpp"

#include <mswsock.h>

#include <cstring>
#include <utility>

namespace ndverbs::windows_rules::coalescing {
namespace {

constexpr int kCoalescedSize = 3;
constexpr int kCoalescedInfo = 3;
// Shorter datagrams are left alone, since another rule sends such as its notices.
constexpr DWORD kLeastSegment = 64;

struct Limit {
  DWORD bytes = 0;
};
using Limits = SocketNotes<Limit>;

decltype(&setsockopt) next_set_option = nullptr;
decltype(&WSAIoctl) next_control = nullptr;
LPFN_WSARECVMSG next_receive = nullptr;

int WSAAPI set_option(SOCKET socket, int level, int name, const char* value, int size) {
  if (level != IPPROTO_UDP || name != kCoalescedSize)
    return next_set_option(socket, level, name, value, size);
  Limits::change(socket, [&](Limit& limit) { std::memcpy(&limit.bytes, value, sizeof(DWORD)); });
  return 0;
}

// Appends the next datagram if it belongs with the earlier ones, and returns its size or zero.
DWORD append_datagram(SOCKET socket, const WSAMSG& message, DWORD offset, DWORD segment) {
  char* const end = message.lpBuffers->buf + offset;
  const auto room = static_cast<int>(message.lpBuffers->len - offset);
  sockaddr_in6 sender{};
  int sender_size = sizeof sender;
  const int size =
      recvfrom(socket, end, room, MSG_PEEK, reinterpret_cast<sockaddr*>(&sender), &sender_size);
  if (std::cmp_less(size, kLeastSegment) || std::cmp_greater(size, segment) ||
      std::memcmp(&sender, message.name, static_cast<std::size_t>(sender_size)) != 0) {
    return 0;
  }
  return static_cast<DWORD>(recv(socket, end, room, 0));
}

int WSAAPI receive_coalesced(SOCKET socket, WSAMSG* message, DWORD* received,
                             OVERLAPPED* overlapped, LPWSAOVERLAPPED_COMPLETION_ROUTINE routine) {
  const ULONG control_room = message->Control.len;
  if (next_receive(socket, message, received, overlapped, routine) != 0) return SOCKET_ERROR;
  const DWORD limit = Limits::of(socket).bytes;
  const DWORD segment = *received;
  for (DWORD last = segment;
       last == segment && last >= kLeastSegment && *received + last <= limit;) {
    last = append_datagram(socket, *message, *received, segment);
    *received += last;
  }
  if (*received == segment) return 0;
  const struct {
    WSACMSGHDR header;
    DWORD segment;
  } info{{sizeof(WSACMSGHDR) + sizeof(DWORD), IPPROTO_UDP, kCoalescedInfo}, segment};
  const ULONG used = (message->Control.len + 7) / 8 * 8;
  if (used + sizeof info > control_room) return fail_with(WSAEMSGSIZE);
  std::memcpy(message->Control.buf + used, &info, sizeof info);
  message->Control.len = used + sizeof info;
  return 0;
}

int WSAAPI control(SOCKET socket, DWORD code, void* in, DWORD in_size, void* out, DWORD out_size,
                   DWORD* returned, OVERLAPPED* overlapped,
                   LPWSAOVERLAPPED_COMPLETION_ROUTINE routine) {
  const int result =
      next_control(socket, code, in, in_size, out, out_size, returned, overlapped, routine);
  if (result == 0) redirect_receive_message(code, in, out, receive_coalesced, next_receive);
  return result;
}

const Rule rule([](HMODULE module) {
  return Limits::attach(module) &&
         os::redirect_import(module, "setsockopt", set_option, next_set_option) &&
         os::redirect_import(module, "WSAIoctl", control, next_control);
});

}  // namespace
}  // namespace ndverbs::windows_rules::coalescing
