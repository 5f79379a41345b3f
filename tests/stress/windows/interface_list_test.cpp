// Reading the interface list or the catalog takes Windows milliseconds, so the calls are counted.
#include <gtest/gtest.h>

#include "os/windows/imports.hpp"
#include "stress/end_pair.hpp"
#include "support/child.hpp"

#include <iphlpapi.h>
#include <ws2spi.h>

#include <atomic>

namespace ndverbs::stress {
namespace {

std::atomic<int> list_reads{0};
std::atomic<int> catalog_reads{0};

ULONG WINAPI count_list_read(ULONG family, ULONG flags, void* reserved, IP_ADAPTER_ADDRESSES* list,
                             ULONG* size) {
  ++list_reads;
  return GetAdaptersAddresses(family, flags, reserved, list, size);
}

int WSPAPI count_catalog_read(int* protocols, WSAPROTOCOL_INFOW* list, DWORD* size, int* error) {
  ++catalog_reads;
  return WSCEnumProtocols(protocols, list, size, error);
}

template <class Function>
void count_calls(const char* name, Function* counter) {
  for (const char* library : {"softnd.dll", "libibverbs.dll", "ndverbs-fi.dll"}) {
    Function* before = nullptr;
    os::redirect_import(GetModuleHandleA(library), name, counter, before);
  }
}

TEST(InterfaceList, IsNotReadAgainToListenOrConnect) {
  if (test::delegated_to_child({{"NDVERBS_SOFT", "iwarp"}})) return;
  listen("127.0.0.1");
  count_calls("GetAdaptersAddresses", count_list_read);
  count_calls("WSCEnumProtocols", count_catalog_read);
  EndPair().connect();
  EXPECT_EQ(list_reads, 0);
  EXPECT_EQ(catalog_reads, 0);

  // fi_getinfo lists the domains that a wildcard stands for. Each of two libraries then reads once.
  listen("0.0.0.0");
  EXPECT_LE(list_reads.exchange(0), GetModuleHandleA("ndverbs-fi.dll") != nullptr ? 2 : 0);

  EXPECT_THROW(listen("192.0.2.9"), std::runtime_error);
  EXPECT_EQ(list_reads, 3) << "an unknown address takes a new look, and one question to softnd";
  EXPECT_GT(catalog_reads, 0);
}

}  // namespace
}  // namespace ndverbs::stress
