#pragma once
#include_next <winternl.h>

#define ProcessEnvironmentBlock Peb
// Wine declares functions of ntdll that Microsoft leaves to programs.
#pragma clang diagnostic ignored "-Winconsistent-dllimport"
