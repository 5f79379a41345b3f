// The system's socket types, and on Linux the few Windows types that NetworkDirect is declared in.
#pragma once

#include <cstddef>
#include <cstdint>

#ifdef _WIN32

#ifndef WIN32_LEAN_AND_MEAN
#define WIN32_LEAN_AND_MEAN
#endif
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <winsock2.h>
#include <ws2tcpip.h>

#include <windows.h>

#define NDVERBS_EXPORT extern "C" __declspec(dllexport)
// For a function that a header has declared without dllexport. A .def file lists it.
#define NDVERBS_LISTED_EXPORT extern "C"

#else

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>

#define NDVERBS_EXPORT extern "C" __attribute__((visibility("default")))
#define NDVERBS_LISTED_EXPORT NDVERBS_EXPORT

using BOOL = std::int32_t;
using HANDLE = void*;
using HRESULT = std::int32_t;
using KAFFINITY = std::uintptr_t;
using SIZE_T = std::size_t;
using UINT16 = std::uint16_t;
using UINT32 = std::uint32_t;
using UINT64 = std::uint64_t;
using ULONG = std::uint32_t;
using USHORT = std::uint16_t;

struct GUID {
  std::uint32_t Data1;
  std::uint16_t Data2;
  std::uint16_t Data3;
  std::uint8_t Data4[8];
  friend bool operator==(const GUID&, const GUID&) = default;
};

struct OVERLAPPED {
  std::uintptr_t Internal;
  std::uintptr_t InternalHigh;
  void* Pointer;
  HANDLE hEvent;
};

struct SOCKET_ADDRESS {
  sockaddr* lpSockaddr;
  int iSockaddrLength;
};

struct SOCKET_ADDRESS_LIST {
  int iAddressCount;
  SOCKET_ADDRESS Address[1];
};

#endif

// For the data path: keep a slow path out of line, and force a fast path inline.
#ifdef _MSC_VER
#define NDVERBS_COLD __declspec(noinline)
#define NDVERBS_OUTLINE __declspec(noinline)
#define NDVERBS_FLATTEN
#define NDVERBS_INLINE __forceinline
#else
#define NDVERBS_COLD [[gnu::cold, gnu::noinline]]
#define NDVERBS_OUTLINE [[gnu::noinline]]
#define NDVERBS_FLATTEN [[gnu::flatten]]
#define NDVERBS_INLINE [[gnu::always_inline]] inline
#endif

namespace ndverbs::os {

#ifdef _WIN32
inline constexpr bool kWindows = true;
using SocketHandle = SOCKET;
#else
inline constexpr bool kWindows = false;
using SocketHandle = int;
#endif

inline constexpr SocketHandle kNoSocket = static_cast<SocketHandle>(-1);

// Starts the system's socket library. Call it before any socket function; safe to repeat.
void start_sockets() noexcept;

void close_socket(SocketHandle socket) noexcept;

}  // namespace ndverbs::os
