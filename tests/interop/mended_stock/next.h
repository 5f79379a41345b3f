#pragma once

#include <dlfcn.h>

/* The function that a preloaded one of the same name stands in front of. */
#define NEXT(name) (__extension__(__typeof__(&(name))) dlsym(RTLD_NEXT, #name))
