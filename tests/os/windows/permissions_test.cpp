// Wine makes its permissions up from Linux's, so these come from a stand-in.
#include "os/permissions.hpp"

#include <gtest/gtest.h>

#include "support/windows/replaced_import.hpp"

#include <aclapi.h>
#include <sddl.h>

#include <map>

namespace ndverbs::os {
namespace {

std::map<std::wstring, std::string> descriptors;

DWORD WINAPI describe_place(const wchar_t* path, SE_OBJECT_TYPE, SECURITY_INFORMATION, PSID* owner,
                            PSID*, ACL** list, ACL**, PSECURITY_DESCRIPTOR* descriptor) {
  if (ConvertStringSecurityDescriptorToSecurityDescriptorA(
          descriptors[path].c_str(), SDDL_REVISION_1, descriptor, nullptr) == 0) {
    return ERROR_ACCESS_DENIED;
  }
  BOOL ignored = FALSE;
  GetSecurityDescriptorOwner(*descriptor, owner, &ignored);
  GetSecurityDescriptorDacl(*descriptor, &ignored, list, &ignored);
  return ERROR_SUCCESS;
}

// The answer for a file under Program Files, when one place on its path has another descriptor.
std::string writer_if(const wchar_t* place, const std::string& descriptor) {
  const std::string guarded = "O:BAD:(A;;FA;;;BA)(A;;FA;;;SY)(A;;0x1200a9;;;BU)(A;OICIIO;GA;;;CO)";
  descriptors = {{L"C:\\", guarded + "(A;;0x4;;;AU)(A;OICIIO;0x1301bf;;;AU)"},
                 {L"C:\\Programs", guarded},
                 {L"C:\\Programs\\bin", guarded},
                 {L"C:\\Programs\\bin\\softnd.dll", guarded}};
  descriptors[place] = descriptor;
  const test::ReplacedImport describe("GetNamedSecurityInfoW", describe_place);
  return unprivileged_writer(R"(C:\Programs\bin\softnd.dll)").value_or("nobody");
}

TEST(Permissions, NameWhoeverCouldReplaceALibrary) {
  EXPECT_EQ(writer_if(L"D:\\", ""), "nobody");
  EXPECT_EQ(writer_if(L"C:\\Programs\\bin\\softnd.dll", "O:BAD:(A;;0x2;;;BU)"),
            R"(Users can change C:\Programs\bin\softnd.dll)");
  EXPECT_EQ(writer_if(L"C:\\Programs\\bin", "O:BAD:(A;;0x2;;;BU)"),
            R"(Users can change C:\Programs\bin)");
  EXPECT_EQ(writer_if(L"C:\\Programs", "O:BAD:(A;;0x2;;;BU)"), "nobody");
  EXPECT_EQ(writer_if(L"C:\\Programs", "O:BAD:(A;;SD;;;BU)"), R"(Users can change C:\Programs)");
  EXPECT_EQ(writer_if(L"C:\\Programs", "O:BUD:(A;;FA;;;BA)"), R"(Users can change C:\Programs)");
  EXPECT_EQ(writer_if(L"C:\\", "O:BAD:(A;;0x1301bf;;;AU)"), "nobody");
  EXPECT_EQ(writer_if(L"C:\\", "O:BA"), R"(everyone can change C:\)");
  EXPECT_TRUE(writer_if(L"C:\\", "unreadable").starts_with("nobody can tell"));
}

}  // namespace
}  // namespace ndverbs::os
