#pragma once
#include_next <iphlpapi.h>

#include <netioapi.h>
