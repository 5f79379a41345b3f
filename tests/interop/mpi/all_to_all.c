/* Four ranks check their data through each kind of MPI call that takes its own way through
 * libfabric. The arguments name the steps to run; with none, all run. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LENGTH(array) ((int)(sizeof(array) / sizeof(array)[0]))

enum { kRanks = 4, kLargest = 1024 * 1024, kUnexpected = 300 };
/* In words, so up to 4 MiB: injected, eager, segmented and rendezvous sizes. */
static const int kCounts[] = {1, 1000, 10000, kLargest};

static int rank;
static unsigned outgoing[kRanks][kLargest];
static unsigned incoming[kRanks][kLargest];
/* Changes with each transfer, so that data left by an earlier one never passes. */
static unsigned transfer;
static int wrong;

static unsigned word(int from, int to, int position) {
  return ((unsigned)(position + (((from * kRanks) + to) << 24)) + (transfer * 7919U)) * 2654435761U;
}

static void begin_transfer(int count) {
  ++transfer;
  for (int peer = 0; peer < kRanks; ++peer) {
    for (int i = 0; i < count; ++i) {
      outgoing[peer][i] = word(rank, peer, i);
    }
  }
}

static void check_words(const unsigned* words, int from, int to, int count) {
  for (int i = 0; i < count; ++i) {
    wrong += words[i] != word(from, to, i);
  }
}

static void check_incoming(int count) {
  for (int peer = 0; peer < kRanks; ++peer) {
    check_words(incoming[peer], peer, rank, count);
  }
}

static void check_status(const MPI_Status* status, int source, int tag, int count) {
  int actual = 0;
  MPI_Get_count(status, MPI_UNSIGNED, &actual);
  wrong += status->MPI_SOURCE != source || status->MPI_TAG != tag || actual != count;
}

static void send_to_all(int count, MPI_Request requests[kRanks]) {
  begin_transfer(count);
  for (int peer = 0; peer < kRanks; ++peer) {
    MPI_Isend(outgoing[peer], count, MPI_UNSIGNED, peer, 0, MPI_COMM_WORLD, &requests[peer]);
  }
}

static void wait_for_all(int count, MPI_Request* requests) {
  for (int i = 0; i < count; ++i) {
    MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
  }
}

/* As the first step, this makes connection requests cross. */
static void exchange(int count) {
  MPI_Request requests[2 * kRanks];
  send_to_all(count, requests);
  for (int peer = 0; peer < kRanks; ++peer) {
    MPI_Irecv(incoming[peer], count, MPI_UNSIGNED, peer, 0, MPI_COMM_WORLD,
              &requests[kRanks + peer]);
  }
  wait_for_all(2 * kRanks, requests);
  check_incoming(count);
}

static void probe(int count) {
  MPI_Request requests[kRanks];
  send_to_all(count, requests);
  for (int peer = 0; peer < kRanks; ++peer) {
    MPI_Status status;
    MPI_Probe(peer, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    check_status(&status, peer, 0, count);
    MPI_Recv(incoming[peer], count, MPI_UNSIGNED, peer, 0, MPI_COMM_WORLD, &status);
    check_status(&status, peer, 0, count);
  }
  wait_for_all(kRanks, requests);
  check_incoming(count);
}

/* Every message is claimed before any is received, so each claim must hide its message. */
static void matched_probe(int count) {
  MPI_Request requests[kRanks];
  send_to_all(count, requests);
  MPI_Message messages[kRanks];
  for (int peer = 0; peer < kRanks; ++peer) {
    MPI_Status status;
    MPI_Mprobe(peer, 0, MPI_COMM_WORLD, &messages[peer], &status);
    check_status(&status, peer, 0, count);
  }
  int found = 0;
  MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  wrong += found;
  for (int peer = kRanks - 1; peer >= 0; --peer) {
    MPI_Mrecv(incoming[peer], count, MPI_UNSIGNED, &messages[peer], MPI_STATUS_IGNORE);
  }
  wait_for_all(kRanks, requests);
  check_incoming(count);
}

/* More messages than a connection has receives for, taken last first, so that all must wait. */
static void unexpected(int count) {
  static MPI_Request requests[kRanks * kUnexpected];
  begin_transfer(count * kUnexpected);
  for (int tag = 0; tag < kUnexpected; ++tag) {
    for (int peer = 0; peer < kRanks; ++peer) {
      MPI_Isend(&outgoing[peer][tag * count], count, MPI_UNSIGNED, peer, tag, MPI_COMM_WORLD,
                &requests[(tag * kRanks) + peer]);
    }
  }
  for (int tag = kUnexpected - 1; tag >= 0; --tag) {
    for (int peer = 0; peer < kRanks; ++peer) {
      MPI_Recv(&incoming[peer][tag * count], count, MPI_UNSIGNED, peer, tag, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
    }
  }
  wait_for_all(kRanks * kUnexpected, requests);
  check_incoming(count * kUnexpected);
}

/* The cancelled receive would match the messages that follow it. */
static void cancel(int count) {
  MPI_Request request;
  MPI_Irecv(outgoing[0], count, MPI_UNSIGNED, (rank + 1) % kRanks, 0, MPI_COMM_WORLD, &request);
  MPI_Cancel(&request);
  MPI_Status status;
  MPI_Wait(&request, &status);
  int cancelled = 0;
  MPI_Test_cancelled(&status, &cancelled);
  wrong += !cancelled;
  MPI_Barrier(MPI_COMM_WORLD);
  exchange(count);
}

static void collectives(int count) {
  const int root = 1;
  begin_transfer(count);
  MPI_Bcast(outgoing[0], count, MPI_UNSIGNED, root, MPI_COMM_WORLD);
  check_words(outgoing[0], root, 0, count);

  begin_transfer(count);
  MPI_Allreduce(outgoing[0], incoming[0], count, MPI_UNSIGNED, MPI_BXOR, MPI_COMM_WORLD);
  for (int i = 0; i < count; ++i) {
    unsigned expected = 0;
    for (int peer = 0; peer < kRanks; ++peer) {
      expected ^= word(peer, 0, i);
    }
    wrong += incoming[0][i] != expected;
  }

  begin_transfer(count);
  const int counts[kRanks] = {count, count, count, count};
  const int offsets[kRanks] = {0, kLargest, 2 * kLargest, 3 * kLargest};
  MPI_Alltoallv(outgoing, counts, offsets, MPI_UNSIGNED, incoming, counts, offsets, MPI_UNSIGNED,
                MPI_COMM_WORLD);
  check_incoming(count);
}

static void one_sided(int count) {
  MPI_Win window;
  MPI_Win_create(incoming, sizeof incoming, sizeof(unsigned), MPI_INFO_NULL, MPI_COMM_WORLD,
                 &window);
  const MPI_Aint ours = (MPI_Aint)rank * kLargest;
  begin_transfer(count);
  MPI_Win_fence(0, window);
  for (int peer = 0; peer < kRanks; ++peer) {
    MPI_Put(outgoing[peer], count, MPI_UNSIGNED, peer, ours, count, MPI_UNSIGNED, window);
  }
  MPI_Win_fence(0, window);
  check_incoming(count);

  /* Each reads what its neighbour put, since its buffers already hold what it put itself. */
  const int next = (rank + 1) % kRanks;
  for (int peer = 0; peer < kRanks; ++peer) {
    MPI_Get(outgoing[peer], count, MPI_UNSIGNED, peer, (MPI_Aint)next * kLargest, count,
            MPI_UNSIGNED, window);
  }
  MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
  for (int peer = 0; peer < kRanks; ++peer) {
    check_words(outgoing[peer], next, peer, count);
  }

  /* All draw tickets from one counter, and no two may get the same. */
  const unsigned one = 1;
  unsigned ticket = 0;
  MPI_Barrier(MPI_COMM_WORLD); /* A fence may return while others still read the counter. */
  MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
  MPI_Fetch_and_op(&one, &ticket, MPI_UNSIGNED, 0, 0, MPI_SUM, window);
  MPI_Win_unlock(0, window);
  unsigned drawn = 1U << ((ticket - word(0, 0, 0)) % 32);
  MPI_Allreduce(MPI_IN_PLACE, &drawn, 1, MPI_UNSIGNED, MPI_BOR, MPI_COMM_WORLD);
  wrong += drawn != (1U << kRanks) - 1;
  MPI_Win_free(&window);
}

static const struct Step {
  const char* name;
  void (*run)(int count);
  int largest;
} kSteps[] = {
    {"exchange", exchange, kLargest},
    {"probe", probe, kLargest},
    {"matched-probe", matched_probe, kLargest},
    {"unexpected", unexpected, kLargest / kUnexpected},
    {"cancel", cancel, 1},
    {"collectives", collectives, kLargest},
    {"one-sided", one_sided, kLargest},
};

static void run_step(const struct Step* step) {
  const int before = wrong;
  for (int i = 0; i < LENGTH(kCounts) && kCounts[i] <= step->largest; ++i) {
    step->run(kCounts[i]);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  /* At once, so that the log of a hang shows where it was. */
  printf("rank %d: %s %s\n", rank, step->name, wrong == before ? "passed" : "FAILED");
  fflush(stdout);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks != kRanks) {
    fprintf(stderr, "this needs %d ranks, not %d\n", kRanks, ranks);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }

  for (int i = 0; i < LENGTH(kSteps); ++i) {
    int chosen = argc == 1;
    for (int j = 1; j < argc; ++j) {
      chosen |= strcmp(argv[j], kSteps[i].name) == 0;
    }
    if (chosen) {
      run_step(&kSteps[i]);
    }
  }
  MPI_Finalize();
  printf("rank %d: %d wrong words\n", rank, wrong);
  return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
