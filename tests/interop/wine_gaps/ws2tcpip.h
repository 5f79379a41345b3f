#pragma once
#define inet_ntop wine_inet_ntop
#include_next <ws2tcpip.h>
#undef inet_ntop

const char* inet_ntop(int, const void*, char*, size_t);
BOOLEAN IN6_IS_ADDR_V4MAPPED(const IN6_ADDR*);
