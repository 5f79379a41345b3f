/* The steps that every connected libfabric program takes. Any failure ends the program. */
#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
  kWaitMs = 60000,
  kMaxConnectionData = 55,
};

/* What a program opens once. */
struct node {
  struct fi_info* info;
  struct fid_fabric* fabric;
  struct fid_domain* domain;
  struct fid_eq* requests;  /* a server's alone */
  struct fid_pep* listener; /* likewise */
};

struct connection {
  struct fid_ep* endpoint;
  struct fid_eq* events;
  struct fid_cq* sends;
  struct fid_cq* receives;
};

/* A connection event, with the data that the peer gave to fi_connect or fi_accept. */
struct event {
  struct fi_info* request; /* for FI_CONNREQ; the caller frees it */
  size_t size;
  uint8_t data[kMaxConnectionData];
};

/* Ends the program, naming the call, if its result is a libfabric error. */
#define CHECK(call) check_result((call), #call)
size_t check_result(ssize_t result, const char* call);
_Noreturn void fail(const char* why);

/* A server listens on the address; a client will connect to it. */
struct node open_node(const char* provider, uint64_t caps, const char* address, const char* port,
                      bool server);
void close_node(struct node* node);

struct fid_eq* open_event_queue(const struct node* node);
struct fid_cq* open_completion_queue(const struct node* node, size_t size);

/* Makes an endpoint from node->info or from a request. Post receives, then connect or accept. */
struct connection open_connection(const struct node* node, struct fi_info* info);
void close_connection(struct connection* connection);

/* Waits for the next event, which must be of the given type. */
struct event wait_for_event(struct fid_eq* events, uint32_t type);

/* Waits for the next completion, which must be a success. */
struct fi_cq_data_entry wait_for_completion(struct fid_cq* completions);
