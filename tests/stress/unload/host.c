/* Unloads a plug-in, the only user of our DLLs, while it has a listener and a connection open. */
#include <winsock2.h>

#include <stdio.h>
#include <stdlib.h>

static void expect(int condition, const char* what) {
  if (!condition) {
    fprintf(stderr, "expected %s\n", what);
    exit(EXIT_FAILURE);
  }
}

int main(int argc, char** argv) {
  WSADATA winsock;
  expect(argc == 2 && WSAStartup(MAKEWORD(2, 2), &winsock) == 0, "a plug-in's name");
  HMODULE plugin = LoadLibraryA(argv[1]);
  expect(plugin != NULL, "the plug-in to load");
  ((void (*)(const char*))(void (*)(void))GetProcAddress(plugin, "connect_to_itself"))("7471");
  FreeLibrary(plugin);
  expect(GetModuleHandleA(argv[1]) == NULL, "the plug-in to be gone");

  /* Our threads are still at work, so their code must still be there. They turn a stranger away. */
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(7471)};
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  const SOCKET stranger = socket(AF_INET, SOCK_STREAM, 0);
  expect(connect(stranger, (struct sockaddr*)&address, sizeof address) == 0, "a listener");
  char words[] = "this is not how iWARP begins";
  expect(send(stranger, words, sizeof words, 0) == sizeof words, "room to send");
  expect(recv(stranger, words, sizeof words, 0) <= 0, "the listener to hang up");
  return EXIT_SUCCESS;
}
