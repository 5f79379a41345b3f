#pragma once
#include_next <iphlpapi.h>

#include <netioapi.h>

DWORD GetBestRoute2(NET_LUID*, NET_IFINDEX, const SOCKADDR_INET*, const SOCKADDR_INET*, ULONG,
                    MIB_IPFORWARD_ROW2*, SOCKADDR_INET*);
