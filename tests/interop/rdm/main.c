/* Checks FI_EP_RDM between two libfabrics. The same source runs at both ends:
 *
 *   interop_rdm server|client SERVER-ADDRESS PORT [WORD...]
 *
 * A word is the name of a part to play, in the same order at both ends, or one of these:
 *
 *   no_rendezvous  this end sends no message above the limit of the segmented protocol
 *   no_scatter     this end receives each message above that limit into one buffer
 *   stock          this end is stock ofi_rxm; it speaks last, and stays until it is killed
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "parts.h"

static const struct {
  const char* name;
  void (*play)(struct end*);
} kParts[] = {
    {"expected", send_expected_messages}, {"unexpected", send_unexpected_messages},
    {"untagged", send_untagged_vectors},  {"many", send_many_messages},
    {"crossing", cross_connects},         {"rma", read_and_write},
    {"writedata", write_with_data},       {"delivery", write_with_delivery},
    {"atomics", apply_atomics},
};

static const uint64_t kCaps = FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC | FI_DIRECTED_RECV;

static struct fi_info* find_info(uint64_t caps, const char* address, const char* port,
                                 bool is_server) {
  struct fi_info* hints = fi_allocinfo();
  EXPECT(hints != NULL);
  hints->caps = caps;
  hints->ep_attr->type = FI_EP_RDM;
  hints->domain_attr->mr_mode = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
  hints->fabric_attr->prov_name = strdup("verbs;ofi_rxm");
  struct fi_info* info = NULL;
  CHECK(fi_getinfo(FI_VERSION(1, 17), address, port, is_server ? FI_SOURCE : 0, hints, &info));
  fi_freeinfo(hints);
  return info;
}

/* Prints what middleware chooses its protocol by, for the test to compare between the ends. */
static void describe(uint64_t asked, struct fi_info* info) {
  const struct {
    const char* name;
    uint64_t value;
  } fields[] = {
      {"caps", info->caps},
      {"tx_caps", info->tx_attr->caps},
      {"rx_caps", info->rx_attr->caps},
      {"mode", info->mode},
      /* Only RMA and atomics depend on it. */
      {"mr_mode", (info->caps & FI_RMA) != 0 ? (uint64_t)info->domain_attr->mr_mode : 0},
      {"tx_order", info->tx_attr->msg_order},
      {"rx_order", info->rx_attr->msg_order},
      {"protocol", info->ep_attr->protocol},
      {"protocol_version", info->ep_attr->protocol_version},
      {"mem_tag_format", info->ep_attr->mem_tag_format},
      {"iov_limit", info->tx_attr->iov_limit},
      {"rma_iov_limit", info->tx_attr->rma_iov_limit},
  };
  for (size_t index = 0; index < sizeof fields / sizeof fields[0]; ++index) {
    printf("asked for %" PRIx64 ", %s: %" PRIx64 "\n", asked, fields[index].name,
           fields[index].value);
  }
  fi_freeinfo(info);
}

static bool has_word(char** words, const char* word) {
  while (*words != NULL && strcmp(*words, word) != 0) {
    ++words;
  }
  return *words != NULL;
}

/* The server hears from a peer that is not yet in its address vector. */
static void greet(struct end* end) {
  struct request sent = {0};
  struct request received = {0};
  POST(end,
       fi_recv(end->endpoint, &end->theirs, sizeof end->theirs, NULL, FI_ADDR_UNSPEC, &received));
  if (end->is_server) {
    finish(end, &received);
  }
  add_peer(end, end->is_server ? end->theirs.name : end->node->info->dest_addr);
  POST(end, fi_send(end->endpoint, &end->ours, sizeof end->ours, NULL, end->peer, &sent));
  finish(end, &sent);
  if (!end->is_server) {
    finish(end, &received);
  }
}

static void play_parts(struct end* end, char** words) {
  for (; *words != NULL; ++words) {
    for (size_t index = 0; index < sizeof kParts / sizeof kParts[0]; ++index) {
      if (strcmp(*words, kParts[index].name) == 0) {
        kParts[index].play(end);
        meet(end);
        printf("done: %s\n", *words);
      }
    }
  }
}

/* An end that closed as soon as it had finished could fail the other's last send. */
static void take_leave(struct end* end) {
  if (end->is_stock) {
    POST(end, fi_inject(end->endpoint, NULL, 0, end->peer));
  }
  struct request last_word = {0};
  POST(end, fi_recv(end->endpoint, NULL, 0, NULL, FI_ADDR_UNSPEC, &last_word));
  finish(end, &last_word);
}

int main(int argc, char** argv) {
  if (argc < 4) {
    fail("usage: interop_rdm server|client SERVER-ADDRESS PORT [WORD...]");
  }
  setvbuf(stdout, NULL, _IONBF, 0);
  const bool is_server = strcmp(argv[1], "server") == 0;
  char** words = argv + 4;
  const uint64_t requests[] = {0, FI_TAGGED, FI_MSG | FI_RMA, kCaps};
  for (size_t index = 0; index < sizeof requests / sizeof requests[0]; ++index) {
    describe(requests[index], find_info(requests[index], argv[2], argv[3], is_server));
  }

  struct node node = {.info = find_info(kCaps, argv[2], argv[3], is_server)};
  CHECK(fi_fabric(node.info->fabric_attr, &node.fabric, NULL));
  CHECK(fi_domain(node.fabric, node.info, &node.domain, NULL));
  printf("provider %s, domain %s, libfabric %u.%u\n", node.info->fabric_attr->prov_name,
         node.info->domain_attr->name, FI_MAJOR(fi_version()), FI_MINOR(fi_version()));
  struct buffer window = open_buffer(&node, kWindowSize, FI_REMOTE_READ | FI_REMOTE_WRITE);
  struct end end = open_end(&node, node.info, is_server);
  end.is_stock = has_word(words, "stock");
  end.scatters_reads = !has_word(words, "no_scatter");
  end.window = window.bytes;
  end.ours.window_address = (uintptr_t)window.bytes;
  end.ours.window_key = fi_mr_key(window.region);
  end.ours.largest_send = has_word(words, "no_rendezvous") ? kSegmentedLimit : UINT64_MAX;
  puts("listening");

  greet(&end);
  play_parts(&end, words);
  take_leave(&end);
  close_end(&end);
  close_buffer(&window);
  close_node(&node);
  return EXIT_SUCCESS;
}
