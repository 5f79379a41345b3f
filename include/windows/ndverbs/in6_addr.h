/* Winsock's struct in6_addr, with Linux's s6_addr16 and s6_addr32, through which verbs programs
 * read GIDs. <in6addr.h> gives way to a definition that comes first, so a program that has already
 * included <ws2tcpip.h> keeps Winsock's, without these two. */
#ifndef NDVERBS_IN6_ADDR_H
#define NDVERBS_IN6_ADDR_H

#ifndef s6_addr
#define __IN6ADDR__ /* Wine's header looks for this, and the others for s6_addr. */

/* The wider member must not change the layout of a structure that holds an address. */
#pragma pack(push, 2)
typedef struct in6_addr {
  union {
    unsigned char Byte[16];
    unsigned short Word[8];
    unsigned int Dword[4];
  } u;
} IN6_ADDR, *PIN6_ADDR, *LPIN6_ADDR;
#pragma pack(pop)

#define in_addr6 in6_addr
#define _S6_un u
#define _S6_u8 Byte
#define s6_addr _S6_un._S6_u8
#define s6_bytes u.Byte
#define s6_words u.Word
#define s6_addr16 u.Word
#define s6_addr32 u.Dword
#endif

#endif
