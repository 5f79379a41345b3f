// rdma_getaddrinfo.
#include "core/device/names.hpp"
#include "verbs/cm/id.hpp"

namespace ndverbs::verbs {
namespace {

struct AddressInfo final : rdma_addrinfo {
  AddressInfo(const rdma_addrinfo& hints, const os::SocketAddress& from,
              const os::SocketAddress& to)
      : rdma_addrinfo{}, source(from), destination(to) {
    const auto bytes_of = [](os::SocketAddress& address) {
      return address.empty() ? nullptr : const_cast<sockaddr*>(address.get());
    };
    ai_flags = hints.ai_flags & (RAI_PASSIVE | RAI_NUMERICHOST);
    ai_family = (to.empty() ? from : to).family();
    const bool datagrams = hints.ai_qp_type == IBV_QPT_UD || hints.ai_port_space == RDMA_PS_UDP;
    ai_qp_type = datagrams ? IBV_QPT_UD : IBV_QPT_RC;
    ai_port_space = datagrams ? RDMA_PS_UDP : RDMA_PS_TCP;
    if (hints.ai_qp_type != 0) ai_qp_type = hints.ai_qp_type;
    if (hints.ai_port_space != 0) ai_port_space = hints.ai_port_space;
    ai_src_addr = bytes_of(source);
    ai_src_len = static_cast<socklen_t>(source.size());
    ai_dst_addr = bytes_of(destination);
    ai_dst_len = static_cast<socklen_t>(destination.size());
  }

  os::SocketAddress source;
  os::SocketAddress destination;
};

rdma_addrinfo* address_info(const char* node, const char* service, const rdma_addrinfo& hints) {
  os::SocketAddress source = address_of(hints.ai_src_len != 0 ? hints.ai_src_addr : nullptr);
  os::SocketAddress destination = address_of(hints.ai_dst_len != 0 ? hints.ai_dst_addr : nullptr);
  if (node != nullptr || service != nullptr) {
    const auto name =
        core::split_node(node != nullptr ? node : "", service != nullptr ? service : "");
    const os::SocketAddress named =
        core::look_up(name, hints.ai_family, (hints.ai_flags & RAI_NUMERICHOST) != 0).front();
    if ((hints.ai_flags & RAI_PASSIVE) != 0) {
      source = named;
    } else {
      destination = named.as_destination();
    }
  }
  return new AddressInfo(hints, source, destination);
}

}  // namespace
}  // namespace ndverbs::verbs

using namespace ndverbs;
using namespace ndverbs::verbs;

int rdma_getaddrinfo(const char* node, const char* service, const rdma_addrinfo* hints,
                     rdma_addrinfo** result) {
  bool has_arguments = false;
  const int error = returning_errno([&] {
    rdma_addrinfo*& found = core::required(result, "res");
    if (node == nullptr && service == nullptr && hints == nullptr)
      fail(EINVAL, "there is nothing to resolve");
    has_arguments = true;
    found = address_info(node, service, hints != nullptr ? *hints : rdma_addrinfo{});
  });
  if (error == 0) return 0;
  // A name that does not resolve gives getaddrinfo's code, and every other failure gives -1.
  return has_arguments && error == EINVAL ? EAI_NONAME : -1;
}

void rdma_freeaddrinfo(rdma_addrinfo* list) { delete static_cast<AddressInfo*>(list); }
