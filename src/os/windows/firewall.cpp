#include "os/firewall.hpp"

#include "os/windows/error_text.hpp"
#include "os/windows/text.hpp"

#include <netfw.h>

#include <memory>

namespace ndverbs::os {
namespace {

struct ReleaseInterface {
  void operator()(IUnknown* object) const noexcept { object->Release(); }
};
template <class Interface>
using ComPointer = std::unique_ptr<Interface, ReleaseInterface>;

// Initialises COM for this thread. If the thread already has COM in the other mode, that will do.
class ComUse {
 public:
  ComUse() = default;
  ComUse(const ComUse&) = delete;
  ComUse& operator=(const ComUse&) = delete;
  ~ComUse() {
    if (SUCCEEDED(started_)) CoUninitialize();
  }

 private:
  HRESULT started_ = CoInitializeEx(nullptr, COINIT_APARTMENTTHREADED);
};

void require_success(HRESULT result) {
  if (FAILED(result)) throw std::system_error(result, windows_category());
}

template <class Interface>
ComPointer<Interface> as(IUnknown& object) {
  void* found = nullptr;
  require_success(object.QueryInterface(__uuidof(Interface), &found));
  return ComPointer<Interface>(static_cast<Interface*>(found));
}

template <class Object, class Value>
Value property(Object& object, HRESULT (STDMETHODCALLTYPE Object::*get)(Value*)) {
  Value value{};
  require_success((object.*get)(&value));
  return value;
}

// A property that does not apply to the rule is empty.
std::string text_of(INetFwRule& rule, HRESULT (STDMETHODCALLTYPE INetFwRule::*get)(BSTR*)) {
  BSTR text = nullptr;
  if (FAILED((rule.*get)(&text)) || text == nullptr) return "";
  const std::unique_ptr<OLECHAR, decltype(&SysFreeString)> owner(text, SysFreeString);
  return to_utf8(text);
}

Firewall::Profile read_profile(INetFwPolicy2& policy, NET_FW_PROFILE_TYPE2 type, const char* name) {
  VARIANT_BOOL on = VARIANT_FALSE;
  VARIANT_BOOL blocks_all = VARIANT_FALSE;
  NET_FW_ACTION usual = NET_FW_ACTION_BLOCK;
  require_success(policy.get_FirewallEnabled(type, &on));
  require_success(policy.get_BlockAllInboundTraffic(type, &blocks_all));
  require_success(policy.get_DefaultInboundAction(type, &usual));
  return {name, static_cast<std::uint32_t>(type), on != VARIANT_FALSE, usual == NET_FW_ACTION_ALLOW,
          blocks_all != VARIANT_FALSE};
}

void add_rule(Firewall& firewall, INetFwRule& rule) {
  if (property(rule, &INetFwRule::get_Enabled) == VARIANT_FALSE ||
      property(rule, &INetFwRule::get_Direction) != NET_FW_RULE_DIR_IN ||
      !text_of(rule, &INetFwRule::get_ServiceName).empty()) {
    return;
  }
  firewall.rules.push_back({text_of(rule, &INetFwRule::get_Name),
                            property(rule, &INetFwRule::get_Action) == NET_FW_ACTION_ALLOW,
                            static_cast<std::uint32_t>(property(rule, &INetFwRule::get_Profiles)),
                            static_cast<int>(property(rule, &INetFwRule::get_Protocol)),
                            text_of(rule, &INetFwRule::get_LocalPorts),
                            text_of(rule, &INetFwRule::get_ApplicationName),
                            text_of(rule, &INetFwRule::get_RemoteAddresses)});
}

void read_rules(INetFwPolicy2& policy, Firewall& firewall) {
  const ComPointer<INetFwRules> rules(property(policy, &INetFwPolicy2::get_Rules));
  const ComPointer<IUnknown> walker(property(*rules, &INetFwRules::get__NewEnum));
  const auto each = as<IEnumVARIANT>(*walker);
  for (VARIANT item{}; each->Next(1, &item, nullptr) == S_OK;) {
    const std::unique_ptr<VARIANT, decltype(&VariantClear)> owner(&item, VariantClear);
    if (item.vt == VT_DISPATCH) add_rule(firewall, *as<INetFwRule>(*item.pdispVal));
  }
}

Firewall read_policy() {
  const ComUse com;
  void* made = nullptr;
  require_success(CoCreateInstance(__uuidof(NetFwPolicy2), nullptr, CLSCTX_INPROC_SERVER,
                                   __uuidof(INetFwPolicy2), &made));
  const ComPointer<INetFwPolicy2> policy(static_cast<INetFwPolicy2*>(made));
  const LONG active = property(*policy, &INetFwPolicy2::get_CurrentProfileTypes);
  Firewall firewall;
  for (const auto& [type, name] :
       {std::pair(NET_FW_PROFILE2_DOMAIN, "domain"), std::pair(NET_FW_PROFILE2_PRIVATE, "private"),
        std::pair(NET_FW_PROFILE2_PUBLIC, "public")}) {
    if ((active & type) != 0) firewall.profiles.push_back(read_profile(*policy, type, name));
  }
  read_rules(*policy, firewall);
  return firewall;
}

}  // namespace

std::optional<Firewall> read_firewall() {
  try {
    return read_policy();
  } catch (const std::system_error& error) {
    return Firewall{.error = error.code().message()};
  }
}

}  // namespace ndverbs::os
