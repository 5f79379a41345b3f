/* One reliable connection through rdma_cm and verbs. Any failure ends the program. */
#pragma once

#include <rdma/rdma_cma.h>
#include <stdbool.h>
#include <stdint.h>

struct link {
  struct rdma_event_channel* events;
  struct rdma_cm_id* listener; /* a server's alone */
  struct rdma_cm_id* id;
  struct ibv_pd* domain;
  struct ibv_cq* sends;
  struct ibv_cq* receives;
};

/* Memory that the peer may read and write. It travels as the connection's private data. */
struct window {
  uint64_t address;
  uint64_t key;
};

/* Ends the program with the text of errno, naming the condition, unless that holds. */
#define REQUIRE(condition) ((condition) ? (void)0 : die_of_errno(#condition))
_Noreturn void die_of_errno(const char* condition);
_Noreturn void die(const char* why);

/* Makes the queue pair: a server's when a request has come, a client's when it has a route.
 * With `sleep`, waits for completions sleep on a channel; without, they poll. */
struct link open_link(const char* address, const char* port, bool server, bool sleep);
void close_link(struct link* link);

void accept_client(const struct link* link, struct window offer);
struct window connect_to_server(const struct link* link);

/* Waits for the next event, which must be of the given type. The caller acknowledges it. */
struct rdma_cm_event* await_event(const struct link* link, enum rdma_cm_event_type type);

/* Waits for the next completion, which must be a success. */
struct ibv_wc await_completion(struct ibv_cq* queue);
