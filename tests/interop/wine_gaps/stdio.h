#pragma once
#include_next <stdio.h>

#define vsnprintf_s _vsnprintf_s
