#pragma once
#include_next <stdlib.h>

#define MB_CUR_MAX 2
int _islower_l(int, _locale_t);
int _isupper_l(int, _locale_t);
float _strtof_l(const char*, char**, _locale_t);
double _strtod_l(const char*, char**, _locale_t);
errno_t _dupenv_s(char**, size_t*, const char*);
