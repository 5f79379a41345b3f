#include <gtest/gtest.h>

#include "os/interfaces.hpp"
#include "support/windows/replaced_import.hpp"

#include <iphlpapi.h>

namespace ndverbs::os {
namespace {

// Loopback, with 127.0.0.N in the state N of duplicate address detection.
ULONG WINAPI list_every_state(ULONG, ULONG, void*, IP_ADAPTER_ADDRESSES* list, ULONG*) {
  static wchar_t name[] = L"Loopback";
  static sockaddr_in addresses[IpDadStatePreferred + 1];
  static IP_ADAPTER_UNICAST_ADDRESS entries[IpDadStatePreferred + 1];
  *list = {};
  list->FriendlyName = name;
  list->Mtu = UINT32_MAX;
  list->OperStatus = IfOperStatusUp;
  for (int state = IpDadStatePreferred; state >= 0; --state) {
    addresses[state].sin_family = AF_INET;
    addresses[state].sin_addr.s_addr = htonl(0x7F000000 + state);
    entries[state].Address = {reinterpret_cast<sockaddr*>(&addresses[state]), sizeof(sockaddr_in)};
    entries[state].DadState = static_cast<IP_DAD_STATE>(state);
    entries[state].Next = std::exchange(list->FirstUnicastAddress, &entries[state]);
  }
  return NO_ERROR;
}

TEST(Interfaces, ListOnlyAddressesThatCanBeBoundAndASaneMtu) {
  const test::ReplacedImport list("GetAdaptersAddresses", list_every_state);
  const std::vector<LocalAddress> found = read_interfaces();
  ASSERT_EQ(found.size(), 2U);
  EXPECT_EQ(found[0].address.host_bytes()[3], IpDadStateDeprecated);
  EXPECT_EQ(found[1].address.host_bytes()[3], IpDadStatePreferred);
  EXPECT_EQ(found[0].mtu, 65536U);
}

}  // namespace
}  // namespace ndverbs::os
