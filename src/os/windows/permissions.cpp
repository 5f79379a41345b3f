#include "os/permissions.hpp"

#include "os/windows/error_text.hpp"
#include "os/windows/text.hpp"

#include <aclapi.h>
#include <sddl.h>

#include <array>
#include <filesystem>
#include <memory>

namespace ndverbs::os {
namespace {

using LocalMemory = std::unique_ptr<void, decltype(&LocalFree)>;

// With these rights on any folder of a path, one can put another folder in its place.
constexpr ACCESS_MASK kReplaces =
    DELETE | FILE_DELETE_CHILD | WRITE_DAC | WRITE_OWNER | GENERIC_ALL;
// These change a file, or add one to a folder.
constexpr ACCESS_MASK kWrites = FILE_WRITE_DATA | FILE_APPEND_DATA | GENERIC_WRITE;

std::string sid_text(PSID sid) {
  wchar_t* text = nullptr;
  if (ConvertSidToStringSidW(sid, &text) == 0) return "an unknown account";
  const LocalMemory owner(text, LocalFree);
  return to_utf8(text);
}

bool is_privileged(PSID sid) {
  constexpr std::string_view kTrustedInstaller =
      "S-1-5-80-956008885-3418522649-1831038044-1853292631-2271478464";
  // An entry for the owner's rights gives nothing to anyone else, and the owner is checked.
  return IsWellKnownSid(sid, WinBuiltinAdministratorsSid) != 0 ||
         IsWellKnownSid(sid, WinLocalSystemSid) != 0 ||
         IsWellKnownSid(sid, WinCreatorOwnerRightsSid) != 0 || sid_text(sid) == kTrustedInstaller;
}

std::string account_name(PSID sid) {
  constexpr DWORD kLongestName = 257;
  std::array<wchar_t, kLongestName> name{};
  std::array<wchar_t, kLongestName> domain{};
  DWORD name_size = kLongestName;
  DWORD domain_size = kLongestName;
  SID_NAME_USE use{};
  const bool known = LookupAccountSidW(nullptr, sid, name.data(), &name_size, domain.data(),
                                       &domain_size, &use) != 0;
  return known ? to_utf8(name.data()) : sid_text(sid);
}

// Deny entries are ignored, which can only make the answer more cautious.
std::optional<std::string> writer_of(const std::wstring& path, ACCESS_MASK rights) {
  PSID owner = nullptr;
  ACL* list = nullptr;
  PSECURITY_DESCRIPTOR descriptor = nullptr;
  if (const DWORD error = GetNamedSecurityInfoW(
          path.c_str(), SE_FILE_OBJECT, OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION,
          &owner, nullptr, &list, nullptr, &descriptor)) {
    return "nobody can tell (" + error_text(error) + ") who";
  }
  const LocalMemory memory(descriptor, LocalFree);
  if (list == nullptr || owner == nullptr) return "everyone";  // As on FAT.
  for (DWORD index = 0; index < list->AceCount; ++index) {
    void* found = nullptr;
    if (GetAce(list, index, &found) == 0) continue;
    auto& entry = *static_cast<ACCESS_ALLOWED_ACE*>(found);
    const bool allows = entry.Header.AceType == ACCESS_ALLOWED_ACE_TYPE ||
                        entry.Header.AceType == ACCESS_ALLOWED_CALLBACK_ACE_TYPE;
    if (allows && (entry.Header.AceFlags & INHERIT_ONLY_ACE) == 0 && (entry.Mask & rights) != 0 &&
        !is_privileged(&entry.SidStart)) {
      return account_name(&entry.SidStart);
    }
  }
  // An owner may give itself any right.
  return is_privileged(owner) ? std::nullopt : std::optional(account_name(owner));
}

}  // namespace

std::optional<std::string> unprivileged_writer(const std::string& path) {
  std::filesystem::path place = to_wide(path);
  for (int level = 0;; ++level, place = place.parent_path()) {
    const bool is_root = !place.has_relative_path();
    ACCESS_MASK rights = level <= 1 ? kReplaces | kWrites : kReplaces;
    if (is_root) rights &= ~ACCESS_MASK{DELETE};  // Users often have it there, to no effect.
    if (const auto writer = writer_of(place.native(), rights)) {
      return *writer + " can change " + to_utf8(place.native());
    }
    if (is_root) return std::nullopt;
  }
}

}  // namespace ndverbs::os
