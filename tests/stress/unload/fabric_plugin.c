#include "connection.h"

/* NOLINTNEXTLINE(misc-use-internal-linkage): called from elsewhere. */
__declspec(dllexport) void connect_to_itself(const char* port) {
  const struct node server = open_node("verbs", FI_MSG, "127.0.0.1", port, true);
  const struct node client = open_node("verbs", FI_MSG, "127.0.0.1", port, false);
  const struct connection calling = open_connection(&client, client.info);
  CHECK(fi_connect(calling.endpoint, client.info->dest_addr, NULL, 0));
  struct fi_info* request = wait_for_event(server.requests, FI_CONNREQ).request;
  CHECK(fi_accept(open_connection(&server, request).endpoint, NULL, 0));
  wait_for_event(calling.events, FI_CONNECTED);
}
