#pragma once
#define NtReadFile wine_read_file
#include_next <winternl.h>
#undef NtReadFile

#define ProcessEnvironmentBlock Peb
// Wine declares functions of ntdll that Microsoft leaves to programs.
#pragma clang diagnostic ignored "-Winconsistent-dllimport"
