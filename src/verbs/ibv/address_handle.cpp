#include "verbs/ibv/address_handle.hpp"

#include <cstring>

namespace ndverbs::verbs {
namespace {

template <class SocketAddress, class Host>
os::SocketAddress host_at(const std::uint8_t* bytes, SocketAddress address,
                          Host SocketAddress::* host) {
  std::memcpy(&(address.*host), bytes, sizeof(Host));
  return os::SocketAddress::from(&address, sizeof address).value_or(os::SocketAddress{});
}

// The 40 bytes before a datagram hold its IPv6 header, or end with its IPv4 header.
spi::Path path_back(const ibv_grh& grh) {
  const auto* header = reinterpret_cast<const std::uint8_t*>(&grh);
  if (header[0] >> 4 == 6) {
    const auto host = [&](std::size_t offset) {
      return host_at(header + offset, sockaddr_in6{AF_INET6}, &sockaddr_in6::sin6_addr);
    };
    return {host(24), host(8), static_cast<std::uint8_t>(header[0] << 4 | header[1] >> 4)};
  }
  constexpr std::size_t kIpv4HeaderBytes = 20;
  header += spi::kGrhBytes - kIpv4HeaderBytes;
  if (header[0] >> 4 != 4) fail(EINVAL, "grh must be the first 40 bytes of a datagram's receive");
  const auto host = [&](std::size_t offset) {
    return host_at(header + offset, sockaddr_in{AF_INET}, &sockaddr_in::sin_addr);
  };
  return {host(16), host(12), header[1]};
}

ibv_ah_attr vector_back(const Context& context, const ibv_wc* completion, const ibv_grh* grh,
                        std::uint8_t port) {
  context.owner().require_verbs_queue_pairs("address handles");
  if (port != kPort || (core::required(completion, "wc").wc_flags & IBV_WC_GRH) == 0)
    fail(EINVAL, "wc must be the completion of a datagram that came to port 1");
  return address_vector_of(context, path_back(core::required(grh, "grh")));
}

}  // namespace

AddressHandle::AddressHandle(ProtectionDomain& own_pd, const ibv_ah_attr& vector)
    : ibv_ah{own_pd.context, &own_pd}, pd_(own_pd) {
  own_pd.owner().owner().require_verbs_queue_pairs("address handles");
  path_ = path_of(own_pd.owner(), vector);
}

}  // namespace ndverbs::verbs

using namespace ndverbs;
using namespace ndverbs::verbs;

ibv_ah* ibv_create_ah(ibv_pd* pd, ibv_ah_attr* vector) {
  return returning_pointer([&] {
    return new AddressHandle(ours<ProtectionDomain>(pd), core::required(vector, "attr"));
  });
}

int ibv_init_ah_from_wc(ibv_context* context, std::uint8_t port, ibv_wc* completion, ibv_grh* grh,
                        ibv_ah_attr* vector) {
  return returning_minus_one([&] {
    core::required(vector, "ah_attr") = vector_back(ours<Context>(context), completion, grh, port);
  });
}

ibv_ah* ibv_create_ah_from_wc(ibv_pd* pd, ibv_wc* completion, ibv_grh* grh, std::uint8_t port) {
  return returning_pointer([&] {
    auto& own_pd = ours<ProtectionDomain>(pd);
    return new AddressHandle(own_pd, vector_back(own_pd.owner(), completion, grh, port));
  });
}

int ibv_destroy_ah(ibv_ah* handle) {
  return destroying([&] { delete &ours<AddressHandle>(handle); });
}
