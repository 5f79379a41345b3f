#include "core/device/driver.hpp"

#include "core/create.hpp"
#include "os/module.hpp"
#include "spi/extensions.hpp"

namespace ndverbs::core {
namespace {

// Microsoft's library asks DllGetClassObject for the provider itself, and libfabric asks for a
// class factory. A driver may have been tested with only one of them, so both ways are tried.
spi::Ref<spi::IND2Provider> provider_from(spi::GetClassObject* get, const GUID& provider_id) {
  const auto class_object = [&](const GUID& iid, void** out) { return get(provider_id, iid, out); };
  spi::Ref<spi::IND2Provider> provider;
  if (try_create(provider, class_object) == spi::kSuccess) return provider;
  constexpr std::string_view kAction = "get its NetworkDirect version 2 interface";
  const auto factory = create<spi::IClassFactory>(kAction, class_object);
  return create<spi::IND2Provider>(kAction, [&](const GUID& iid, void** out) {
    return factory->CreateInstance(nullptr, iid, out);
  });
}

spi::Ref<spi::IND2Provider> load_provider(const std::string& path, const GUID& provider_id) {
  std::string error;
  // A driver from the Winsock catalog may rely on the usual DLL search order, which it gets when
  // Microsoft's library loads it.
  using Search = os::Module::Search;
  os::Module module = os::Module::load(
      path, error, provider_id == GUID{} ? Search::kSafeFolders : Search::kThenUsual);
  if (!module) fail(ENOENT, "cannot load it: {}", error);
  auto* get = module.find<spi::GetClassObject>("DllGetClassObject");
  if (get == nullptr) fail(ENOENT, "it does not export DllGetClassObject");
  module.pin();
  return provider_from(get, provider_id);
}

}  // namespace

Driver::Driver(std::string path, const GUID& provider_id)
    : path_(std::move(path)),
      provider_id_(provider_id),
      provider_(load_provider(path_, provider_id)),
      software_(spi::query<spi::ISoftwareProvider>(*provider_) != nullptr) {}

std::vector<os::SocketAddress> Driver::addresses() const {
  // QueryAddressList may be slow, so the first buffer is large enough for most machines. Several
  // attempts may be needed, since the list can grow between calls.
  constexpr int kAttempts = 8;
  std::vector<SOCKET_ADDRESS_LIST> buffer;
  ULONG size = 8192;
  HRESULT status = spi::kBufferOverflow;
  for (int attempt = 0; status == spi::kBufferOverflow && attempt < kAttempts; ++attempt) {
    buffer.assign(size / sizeof(SOCKET_ADDRESS_LIST) + 1, {});
    status = provider_->QueryAddressList(buffer.data(), &size);
  }
  check(status, "list its addresses");

  std::vector<os::SocketAddress> found;
  const SOCKET_ADDRESS* first = buffer.front().Address;
  for (const SOCKET_ADDRESS& entry : std::span(first, buffer.front().iAddressCount)) {
    if (const auto address = os::SocketAddress::from(entry.lpSockaddr, entry.iSockaddrLength)) {
      found.push_back(address->with_port(0));
    }
  }
  return found;
}

std::optional<UINT64> Driver::adapter_of(const os::SocketAddress& address) const noexcept {
  UINT64 id = 0;
  const os::SocketAddress host = address.with_port(0);
  if (provider_->ResolveAddress(host.get(), host.size(), &id) != spi::kSuccess) return std::nullopt;
  return id;
}

spi::Ref<spi::IND2Adapter> Driver::open(UINT64 adapter_id) const {
  return create<spi::IND2Adapter>(
      fmt::format("open adapter {:#x} of {}", adapter_id, path_),
      [&](const GUID& iid, void** out) { return provider_->OpenAdapter(iid, adapter_id, out); });
}

}  // namespace ndverbs::core
