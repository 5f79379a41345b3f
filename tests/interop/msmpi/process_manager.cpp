#include "patch.hpp"
#include "stand_ins.hpp"

#include <rpc.h>
#include <rpcasync.h>

#include <cstdio>
#include <cstring>
#include <thread>
#include <vector>

namespace ndverbs::msmpi {
namespace {

constexpr int kMostRanks = 16;
constexpr size_t kCardSize = 512;
constexpr const char* kBoardName = "ndverbs-msmpi-board";

// Shared by the ranks. MS-MPI maps it too, and reads only the first member.
struct Board {
  UINT16 node_ids[kMostRanks];
  LONG barrier_arrivals;
  char cards[kMostRanks][kCardSize];  // How to reach each rank.
};

// The layout of MS-MPI 10.1.1's commands and their results.
enum Command { kAbort = 1, kBarrier = 2, kGetCard = 7, kPutCard = 8, kInit = 13, kFinalize = 14 };
constexpr size_t kCommandRank = 28;
constexpr size_t kCommandCard = 32;
constexpr size_t kCommandAbortText = 40;
constexpr size_t kResultStatus = 4;
constexpr size_t kResultCard = 8;

Board* board = nullptr;
int rank_count = 0;

template <class Type>
Type field(const char* command, size_t offset) {
  Type value;
  std::memcpy(&value, command + offset, sizeof value);
  return value;
}

// Never closed, so it stays set for a rank that comes late.
HANDLE shared_event(const char* kind, int number) {
  const std::string name = std::string("ndverbs-msmpi-") + kind + std::to_string(number);
  return CreateEventA(nullptr, TRUE, FALSE, name.c_str());
}

HANDLE arrive_at_barrier() {
  const int arrivals = InterlockedIncrement(&board->barrier_arrivals);
  HANDLE all_here = shared_event("barrier", (arrivals - 1) / rank_count);
  if (arrivals % rank_count == 0) SetEvent(all_here);
  return all_here;
}

void* manager_call(void*, ULONG, void*, RPC_ASYNC_STATE* state, void*, int type,
                   const char* command, char* result) {
  HANDLE awaited = nullptr;
  const char* card = nullptr;
  switch (type) {
    case kPutCard: {
      const auto rank = field<UINT16>(command, kCommandRank);
      lstrcpynA(board->cards[rank], command + kCommandCard, kCardSize);
      SetEvent(shared_event("card", rank));
      break;
    }
    case kGetCard: {
      const auto rank = field<UINT16>(command, kCommandRank);
      awaited = shared_event("card", rank);
      card = board->cards[rank];
      break;
    }
    case kBarrier: awaited = arrive_at_barrier(); break;
    case kAbort:
      std::fprintf(stderr, "%ls\n", field<const wchar_t*>(command, kCommandAbortText));
      give_up("MS-MPI aborted");
    case kInit:
    case kFinalize: break;
    default: give_up("unknown command " + std::to_string(type));
  }
  // On a thread of its own, since the rank must go on serving its peers while it waits.
  // None is detached: under MinGW, detaching one that has just ended can lose the next one's body.
  static auto& threads = *new std::vector<std::thread>;
  threads.emplace_back([awaited, card, result, packet = state->u.IOC] {
    if (awaited != nullptr) WaitForSingleObject(awaited, INFINITE);
    if (card != nullptr) std::memcpy(result + kResultCard, card, kCardSize);
    std::memset(result + kResultStatus, 0, sizeof(DWORD));
    PostQueuedCompletionStatus(packet.hIOPort, packet.dwNumberOfBytesTransferred,
                               packet.dwCompletionKey, packet.lpOverlapped);
  });
  return nullptr;
}

// Procedure 0 opens a context. The others need no answer.
void* manager_context_call(void*, ULONG procedure, void*, void*, void*, void*, void*, void*,
                           void** context) {
  if (procedure == 0) *context = board;
  return nullptr;
}

RPC_STATUS rpc_succeeds() { return RPC_S_OK; }

}  // namespace

void join_job(int rank, int ranks) {
  if (rank < 0 || rank >= ranks || ranks > kMostRanks) give_up("no such rank");
  rank_count = ranks;
  HANDLE mapping = CreateFileMappingA(INVALID_HANDLE_VALUE, nullptr, PAGE_READWRITE, 0,
                                      sizeof(Board), kBoardName);
  board = static_cast<Board*>(MapViewOfFile(mapping, FILE_MAP_ALL_ACCESS, 0, 0, 0));
  // Each rank has a node of its own, so that MS-MPI uses the network between them.
  for (int i = 0; i < ranks; ++i) board->node_ids[i] = static_cast<UINT16>(i + 1);

  SetEnvironmentVariableA("PMI_KVS", "3f0c9a52-7d14-4e6b-9b1a-5c2e8d7f4a60");
  SetEnvironmentVariableA("PMI_RANK", std::to_string(rank).c_str());
  SetEnvironmentVariableA("PMI_SIZE", std::to_string(ranks).c_str());
  SetEnvironmentVariableA("PMI_SMPD_ID", "1");
  SetEnvironmentVariableA("PMI_PORT", "1");
  SetEnvironmentVariableA("PMI_NODE_IDS", kBoardName);
}

void stand_in_for_process_manager(HMODULE msmpi) {
  replace_import(msmpi, "RpcBindingSetAuthInfoW", rpc_succeeds);
  replace_import(msmpi, "RpcAsyncCompleteCall", rpc_succeeds);
  replace_import(msmpi, "NdrClientCall3", manager_context_call);
  replace_import(msmpi, "Ndr64AsyncClientCall", manager_call);
}

}  // namespace ndverbs::msmpi
