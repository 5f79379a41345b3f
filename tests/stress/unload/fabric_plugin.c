#include "connection.h"
#include "plugin.h"

static struct node server, client;
static struct connection calling, called;

void open_domain(void) { client = open_node("verbs", FI_MSG, "127.0.0.1", "7471", false); }

void open_listener(const char* port) {
  open_domain();
  server = open_node("verbs", FI_MSG, "127.0.0.1", port, true);
}

void open_connection_to_itself(const char* port) {
  open_listener(port);
  calling = open_connection(&client, client.info);
  CHECK(fi_connect(calling.endpoint, client.info->dest_addr, NULL, 0));
  struct fi_info* request = wait_for_event(server.requests, FI_CONNREQ).request;
  called = open_connection(&server, request);
  fi_freeinfo(request);
  CHECK(fi_accept(called.endpoint, NULL, 0));
  wait_for_event(calling.events, FI_CONNECTED);
}

void close_all(void) {
  if (called.endpoint != NULL) {
    CHECK(fi_shutdown(calling.endpoint, 0));
    close_connection(&calling);
    close_connection(&called);
  }
  if (server.info != NULL) close_node(&server);
  if (client.info != NULL) close_node(&client);
  called.endpoint = NULL;
  server.info = client.info = NULL;
}

bool listening_is_refused(const char* port) {
  struct fi_info* info = NULL;
  CHECK(fi_getinfo(FI_VERSION(1, 17), "127.0.0.1", port, FI_SOURCE, NULL, &info));
  struct fid_eq* events = open_event_queue(&client);
  struct fid_pep* listener = NULL;
  CHECK(fi_passive_ep(client.fabric, info, &listener, NULL));
  CHECK(fi_pep_bind(listener, &events->fid, 0));
  const int result = fi_listen(listener);
  CHECK(fi_close(&listener->fid));
  CHECK(fi_close(&events->fid));
  fi_freeinfo(info);
  return result == -EDEADLK;
}

bool connecting_is_refused(const char* port) {
  (void)port;
  struct connection connection = open_connection(&client, client.info);
  /* This leaves a request pending, which the close has to collect. */
  struct fi_cq_data_entry entry;
  fi_cq_sread(connection.receives, &entry, 1, NULL, 1);
  const int result = fi_connect(connection.endpoint, client.info->dest_addr, NULL, 0);
  close_connection(&connection);
  return result == -EDEADLK;
}

bool waiting_is_refused(void) {
  uint32_t type = 0;
  struct fi_eq_cm_entry entry;
  return fi_eq_sread(server.requests, &type, &entry, sizeof entry, -1, 0) == -FI_ECANCELED;
}
