// Addresses as ND passes them.
#pragma once

#include "os/address.hpp"

namespace ndverbs::soft {

bool is_local(const os::SocketAddress& address);

// Each function sets `size` to what is needed, and fails if the buffer is smaller. If `any` is
// false the list is empty.
HRESULT report_address(const os::SocketAddress& address, sockaddr* buffer, ULONG* size);
HRESULT report_local_addresses(bool any, SOCKET_ADDRESS_LIST* list, ULONG* size);

}  // namespace ndverbs::soft
