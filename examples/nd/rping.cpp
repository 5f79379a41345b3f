// A plain NetworkDirect program that talks to Linux's stock rping, in either role:
//
//   nd_rping client 192.0.2.2 7174 softnd.dll     with   rping -s
//   nd_rping server 192.0.2.1 7174 softnd.dll     with   rping -c -a 192.0.2.1 -V -C 10
//
// In each round the client offers a buffer of text, which the server reads, and then an empty one,
// into which the server writes the text back. docs/nd-programs.md has the rules that this follows.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>

#include "link.hpp"

namespace {

constexpr ULONG kLargestText = 64 * 1024;  // rping's own limit
constexpr int kRounds = 10;

// rping's one message, all in network order.
struct Offer {
  UINT64 address;
  UINT32 key;
  UINT32 size;
};

struct Memory {
  Offer incoming;
  Offer outgoing;
  char text[kLargestText];
  char echo[kLargestText];
};

class Pinger {
 public:
  // iWARP cards want the sink of a read marked as such.
  Pinger(Link& link, Memory& memory)
      : link_(link),
        memory_(memory),
        region_(link.register_memory(&memory, sizeof memory,
                                     nd::kMrRemoteRead | nd::kMrRemoteWrite | nd::kMrReadSink)) {
    post_receive();  // Before connecting or accepting, since the peer may send at once.
  }

  void ping(int round, ULONG size) {
    for (ULONG i = 0; i + 1 < size; ++i)
      memory_.text[i] = static_cast<char>('a' + (round + i) % 26);
    memory_.text[size - 1] = '\0';
    for (const char* buffer : {memory_.text, memory_.echo}) {
      // The token is in network order already.
      memory_.outgoing = {.address = _byteswap_uint64(reinterpret_cast<UINT64>(buffer)),
                          .key = region_.GetRemoteToken(),
                          .size = htonl(size)};
      send();
      if (!receive()) throw std::runtime_error("the server hung up");
    }
    if (std::memcmp(memory_.text, memory_.echo, size) != 0) throw std::runtime_error("wrong echo");
    std::printf("echo of %lu bytes checked\n", size);
  }

  // False once the client has hung up.
  bool echo() {
    if (!receive()) return false;
    const nd::Sge text = piece(memory_.text, std::min(ntohl(memory_.incoming.size), kLargestText));
    check(link_.queue_pair().Read(nullptr, &text, 1, offered_address(), memory_.incoming.key, 0),
          "Read");
    if (!link_.wait_for(nd::RequestType::kRead)) return false;
    send();
    if (!receive()) return false;
    check(link_.queue_pair().Write(nullptr, &text, 1, offered_address(), memory_.incoming.key, 0),
          "Write");
    send();  // It cannot overtake the write.
    std::printf("echoed %lu bytes\n", text.length);
    return true;
  }

 private:
  nd::Sge piece(void* bytes, ULONG size) { return {bytes, size, region_.GetLocalToken()}; }
  UINT64 offered_address() const { return _byteswap_uint64(memory_.incoming.address); }

  void post_receive() {
    const nd::Sge message = piece(&memory_.incoming, sizeof(Offer));
    check(link_.queue_pair().Receive(nullptr, &message, 1), "Receive");
  }

  // The peer sends nothing more until we do, so the same memory can take its next message.
  bool receive() {
    if (!link_.wait_for(nd::RequestType::kReceive)) return false;
    post_receive();
    return true;
  }

  void send() {
    const nd::Sge message = piece(&memory_.outgoing, sizeof(Offer));
    check(link_.queue_pair().Send(nullptr, &message, 1, 0), "Send");
  }

  Link& link_;
  Memory& memory_;
  nd::IND2MemoryRegion& region_;
};

// With Microsoft's ndutil library, NdOpenAdapter does this for the providers that are installed.
nd::Ref<nd::IND2Provider> load_provider(const char* path) {
  HMODULE library = LoadLibraryA(path);
  FARPROC entry = library != nullptr ? GetProcAddress(library, "DllGetClassObject") : nullptr;
  if (entry == nullptr) throw std::runtime_error(std::string(path) + " is not an ND provider");
  auto* get_class_object =
      reinterpret_cast<nd::GetClassObject*>(reinterpret_cast<void (*)()>(entry));
  void* provider = nullptr;
  check(get_class_object(GUID{}, nd::IND2Provider::kIid, &provider), "DllGetClassObject");
  return nd::Ref<nd::IND2Provider>(static_cast<nd::IND2Provider*>(provider));
}

SOCKADDR_STORAGE resolve(const char* host, const char* port) {
  addrinfo* found = nullptr;
  if (getaddrinfo(host, port, nullptr, &found) != 0) {
    throw std::runtime_error(std::string("no such address: ") + host + " port " + port);
  }
  SOCKADDR_STORAGE address{};
  std::memcpy(&address, found->ai_addr, found->ai_addrlen);
  freeaddrinfo(found);
  return address;
}

SOCKADDR_STORAGE local_address_towards(SOCKADDR_STORAGE remote) {
  SOCKADDR_STORAGE local{};
  DWORD size = 0;
  const SOCKET probe = socket(remote.ss_family, SOCK_DGRAM, 0);
  const int result = WSAIoctl(probe, SIO_ROUTING_INTERFACE_QUERY, &remote, sizeof remote, &local,
                              sizeof local, &size, nullptr, nullptr);
  closesocket(probe);
  if (result != 0) throw std::runtime_error("no route to the server");
  return local;
}

void run(bool server, const SOCKADDR_STORAGE& address, nd::IND2Provider& provider) {
  const auto memory = std::make_unique<Memory>();
  Link link(provider, server ? address : local_address_towards(address));
  Pinger pinger(link, *memory);
  if (server) {
    link.accept_one();
    while (pinger.echo()) {
    }
  } else {
    link.connect(address);
    // iWARP has the side that connected send first. 64 bytes is rping's default size.
    for (int round = 0; round < kRounds; ++round) pinger.ping(round, 64);
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view role = argc == 5 ? argv[1] : "";
  if (role != "server" && role != "client") {
    std::fputs("usage: nd_rping server|client SERVER-ADDRESS PORT PROVIDER.DLL\n", stderr);
    return EXIT_FAILURE;
  }
  try {
    WSADATA sockets;
    WSAStartup(MAKEWORD(2, 2), &sockets);
    run(role == "server", resolve(argv[2], argv[3]), *load_provider(argv[4]));
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return EXIT_FAILURE;
  }
}
