/* Winsock under the names that POSIX programs use. The other compatibility headers include this. */
#ifndef NDVERBS_SOCKETS_H
#define NDVERBS_SOCKETS_H

#include <ndverbs/byte_order.h>
#include <ndverbs/in6_addr.h>

#ifndef ERROR
#define NDVERBS_ERROR_IS_A_FREE_NAME
#endif

/* These two must come before <windows.h>, which would bring in Winsock 1. */
#include <winsock2.h>
#include <ws2tcpip.h>

/* They bring in GDI's ERROR, which programs from Linux, rping among them, use as a name. */
#ifdef NDVERBS_ERROR_IS_A_FREE_NAME
#undef ERROR
#endif

#ifdef _MSC_VER
#pragma comment(lib, "ws2_32")
#endif

#ifndef SHUT_RDWR
#define SHUT_RD SD_RECEIVE
#define SHUT_WR SD_SEND
#define SHUT_RDWR SD_BOTH
#endif

typedef ADDRESS_FAMILY sa_family_t;
typedef unsigned short in_port_t;
typedef unsigned long in_addr_t;

#endif
