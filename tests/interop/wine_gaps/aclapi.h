#pragma once
#define GetNamedSecurityInfoW wine_security_info
#include_next <aclapi.h>
#undef GetNamedSecurityInfoW

DWORD GetNamedSecurityInfoW(LPCWSTR, SE_OBJECT_TYPE, SECURITY_INFORMATION, PSID*, PSID*, PACL*,
                            PACL*, PSECURITY_DESCRIPTOR*);
