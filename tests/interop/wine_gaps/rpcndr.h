#pragma once
#include_next <rpcndr.h>

#undef DECLSPEC_UUID
#undef MIDL_INTERFACE
#define DECLSPEC_UUID(text) __declspec(uuid(text))
#define MIDL_INTERFACE(text) struct DECLSPEC_UUID(text)
