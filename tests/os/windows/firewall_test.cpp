// Wine's firewall has no rules, so this program answers COM's call with one of its own.
#include "os/firewall.hpp"

#include <gtest/gtest.h>

#include "support/windows/replaced_import.hpp"

#include <netfw.h>

#include <array>
#include <cstring>

namespace ndverbs::os {
namespace {

// A COM object that has only the methods which it is given, and counts its references.
class FakeObject {
 public:
  FakeObject() {
    table_ = methods_.data();
    answer(&IUnknown::Release, +[](FakeObject*) -> ULONG { return --references; });
    using Query = HRESULT (IUnknown::*)(const GUID&, void**);
    answer(
        Query{&IUnknown::QueryInterface},
        +[](FakeObject* self, const GUID&, void** found) { return self->hand_out(found); });
  }

  // In GCC's ABI a pointer to a virtual method holds its offset in the table, plus one.
  template <class Method, class Function>
  void answer(Method method, Function* function) {
    std::size_t offset = 0;
    std::memcpy(&offset, &method, sizeof offset);
    methods_.at(offset / sizeof(void*)) = reinterpret_cast<void*>(function);
  }

  HRESULT hand_out(void** object) {
    ++references;
    *object = this;
    return S_OK;
  }

  static inline int references = 0;

 private:
  [[maybe_unused]] void** table_ = nullptr;
  std::array<void*, 64> methods_{};
};

template <class Value, Value kValue>
HRESULT give(FakeObject*, Value* value) {
  *value = kValue;
  return S_OK;
}

template <class Value, Value kValue>
HRESULT give_for_profile(FakeObject*, NET_FW_PROFILE_TYPE2, Value* value) {
  return give<Value, kValue>(nullptr, value);
}

HRESULT give_text(const wchar_t* text, BSTR* value) {
  *value = SysAllocString(text);
  return S_OK;
}

FakeObject fake_policy, fake_rules, fake_walker, fake_rule;
// The rules are, in turn: one to report, a disabled one, an outbound one and a service's.
int rule_number = 0;

void make_rule() {
  FakeObject& rule = fake_rule;
  rule.answer(
      &INetFwRule::get_Enabled, +[](void*, VARIANT_BOOL* enabled) {
        *enabled = rule_number == 2 ? VARIANT_FALSE : VARIANT_TRUE;
        return S_OK;
      });
  rule.answer(
      &INetFwRule::get_Direction, +[](void*, NET_FW_RULE_DIRECTION* direction) {
        *direction = rule_number == 3 ? NET_FW_RULE_DIR_OUT : NET_FW_RULE_DIR_IN;
        return S_OK;
      });
  rule.answer(
      &INetFwRule::get_ServiceName,
      +[](void*, BSTR* text) { return give_text(rule_number == 4 ? L"dhcp" : nullptr, text); });
  rule.answer(&INetFwRule::get_Name, +[](void*, BSTR* text) { return give_text(L"ours", text); });
  rule.answer(
      &INetFwRule::get_LocalPorts, +[](void*, BSTR* text) { return give_text(L"4791", text); });
  rule.answer(
      &INetFwRule::get_ApplicationName,
      +[](void*, BSTR* text) { return give_text(L"a.exe", text); });
  rule.answer(
      &INetFwRule::get_RemoteAddresses, +[](void*, BSTR* text) { return give_text(L"*", text); });
  rule.answer(&INetFwRule::get_Action, give<NET_FW_ACTION, NET_FW_ACTION_ALLOW>);
  rule.answer(&INetFwRule::get_Profiles, give<LONG, 6>);
  rule.answer(&INetFwRule::get_Protocol, give<LONG, 17>);
}

HRESULT WINAPI create_policy(const GUID&, IUnknown*, DWORD, const GUID&, void** made) {
  make_rule();
  fake_walker.answer(
      &IEnumVARIANT::Next, +[](void*, ULONG, VARIANT* item, ULONG*) {
        if (++rule_number > 4) return S_FALSE;
        item->vt = VT_DISPATCH;
        return fake_rule.hand_out(&item->byref);
      });
  fake_rules.answer(
      &INetFwRules::get__NewEnum, +[](void*, void** out) { return fake_walker.hand_out(out); });
  FakeObject& policy = fake_policy;
  policy.answer(
      &INetFwPolicy2::get_Rules, +[](void*, void** out) { return fake_rules.hand_out(out); });
  policy.answer(&INetFwPolicy2::get_CurrentProfileTypes, give<LONG, NET_FW_PROFILE2_PUBLIC>);
  policy.answer(&INetFwPolicy2::get_FirewallEnabled, give_for_profile<VARIANT_BOOL, VARIANT_TRUE>);
  policy.answer(&INetFwPolicy2::get_BlockAllInboundTraffic,
                give_for_profile<VARIANT_BOOL, VARIANT_FALSE>);
  policy.answer(&INetFwPolicy2::get_DefaultInboundAction,
                give_for_profile<NET_FW_ACTION, NET_FW_ACTION_BLOCK>);
  return policy.hand_out(made);
}

TEST(WindowsFirewall, GivesTheActiveProfilesAndTheInboundRules) {
  const test::ReplacedImport create("CoCreateInstance", create_policy);
  const Firewall firewall = read_firewall().value_or(Firewall{});
  ASSERT_EQ(firewall.profiles.size(), 1U) << firewall.error;
  const auto& [name, bit, is_on, allows_by_default, ignores_rules] = firewall.profiles[0];
  EXPECT_EQ(std::tuple(name, bit, is_on, allows_by_default, ignores_rules),
            std::tuple(std::string("public"), 4U, true, false, false));
  ASSERT_EQ(firewall.rules.size(), 1U);
  const Firewall::Rule& rule = firewall.rules[0];
  EXPECT_EQ(rule.name + " " + rule.ports + " " + rule.program + " " + rule.remote_addresses,
            "ours 4791 a.exe *");
  EXPECT_EQ(std::tuple(rule.allows, rule.profiles, rule.protocol), std::tuple(true, 6U, 17));
  EXPECT_EQ(FakeObject::references, 0);
}

}  // namespace
}  // namespace ndverbs::os
