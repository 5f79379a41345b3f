/* Every rank sends to every other as its first act, so that connection requests cross. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { kRanks = 4, kLargest = 1024 * 1024 };
/* In words, so up to 4 MiB: eager, segmented and rendezvous sizes. */
static const int kCounts[] = {1, 1000, 10000, kLargest};

static unsigned outgoing[kRanks][kLargest];
static unsigned incoming[kRanks][kLargest];

static unsigned word(int from, int to, int count, int position) {
  return (unsigned)(position + count + (((from * kRanks) + to) << 24)) * 2654435761U;
}

/* Returns the number of wrong words. */
static int exchange(int rank, int count) {
  MPI_Request requests[2 * kRanks];
  for (int peer = 0; peer < kRanks; ++peer) {
    for (int i = 0; i < count; ++i) {
      outgoing[peer][i] = word(rank, peer, count, i);
    }
    MPI_Isend(outgoing[peer], count, MPI_UNSIGNED, peer, 0, MPI_COMM_WORLD, &requests[peer]);
  }
  for (int peer = 0; peer < kRanks; ++peer) {
    MPI_Irecv(incoming[peer], count, MPI_UNSIGNED, peer, 0, MPI_COMM_WORLD,
              &requests[kRanks + peer]);
  }
  MPI_Status statuses[2 * kRanks];
  MPI_Waitall(2 * kRanks, requests, statuses);

  int wrong = 0;
  for (int peer = 0; peer < kRanks; ++peer) {
    for (int i = 0; i < count; ++i) {
      wrong += incoming[peer][i] != word(peer, rank, count, i);
    }
  }
  return wrong;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks != kRanks) {
    fprintf(stderr, "this needs %d ranks, not %d\n", kRanks, ranks);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }

  int wrong = 0;
  for (size_t i = 0; i < sizeof kCounts / sizeof kCounts[0]; ++i) {
    wrong += exchange(rank, kCounts[i]);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  printf("rank %d: %d wrong words\n", rank, wrong);
  return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
