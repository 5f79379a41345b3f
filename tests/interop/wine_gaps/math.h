#pragma once
#include_next <math.h>

#ifdef __cplusplus
#undef isfinite
#undef isinf
#undef isnan
#undef signbit
extern "C++" {
bool isfinite(auto);
bool isinf(auto);
bool isnan(auto);
long double atan2l(long double, long double);
}
#endif
