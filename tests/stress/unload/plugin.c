/* A plug-in that uses RDMA in its constructor and destructor, as a C++ static object does. */
#include "plugin.h"

#include <string.h>
#include <winsock2.h>

static const char* const kPort = "7471";

static bool is(const char* variable, const char* value) {
  char found[32] = "";
  GetEnvironmentVariableA(variable, found, sizeof found);
  return strcmp(found, value) == 0;
}

static void require(bool condition) {
  if (!condition) TerminateProcess(GetCurrentProcess(), 1);
}

/* NOLINTNEXTLINE(misc-use-internal-linkage): called from elsewhere. */
__declspec(dllexport) void open_objects(const char* what) {
  if (strcmp(what, "domain") == 0) open_domain();
  if (strcmp(what, "listener") == 0) open_listener(kPort);
  if (strcmp(what, "connection") == 0) open_connection_to_itself(kPort);
}

__attribute__((constructor)) static void at_load(void) {
  if (!is("PLUGIN_CONSTRUCTOR", "opens")) return;
  open_domain();
  require(listening_is_refused(kPort) && connecting_is_refused(kPort));
  close_all();
}

__attribute__((destructor)) static void at_unload(void) {
  if (is("PLUGIN_DESTRUCTOR", "leaks")) return;
  if (is("PLUGIN_DESTRUCTOR", "waits")) require(waiting_is_refused());
  close_all();
  SetEvent(OpenEventA(EVENT_MODIFY_STATE, FALSE, "ndverbs plug-in closed"));
}
