// Stands between a client's overlapped requests and softnd's, so as to finish each one at once or
// late, and in any order.
#pragma once

#include <functional>
#include <list>
#include <random>

#include "os/completion_port.hpp"
#include "os/overlapped_file.hpp"
#include "os/thread.hpp"
#include "spi/nd.hpp"

namespace ndverbs::profiles {

class Relay {
 public:
  using Call = std::function<HRESULT(OVERLAPPED*)>;

  explicit Relay(spi::IND2Adapter& softnd);
  ~Relay();
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;

  os::OverlappedFiles& client_files() { return client_files_; }
  HANDLE inner_file() const { return inner_file_.get(); }

  // Makes `call` with a request of our own, on behalf of the client's. `brief` says that the call
  // is worth a short wait, in the hope of finishing it at once.
  HRESULT start(const void* owner, os::OverlappedFile& file, OVERLAPPED* request, const Call& call,
                bool brief);
  // Makes `call`, which must finish at once, only after `delay`. Until then the request is pending.
  HRESULT postpone(const void* owner, os::OverlappedFile& file, OVERLAPPED* request, Call call,
                   std::chrono::milliseconds delay);
  // False if the owner has no call that is still postponed.
  bool cancel_postponed(const void* owner);
  bool has_requests_of(const void* owner);
  bool one_in(unsigned odds);

 private:
  struct Request {
    OVERLAPPED inner{};
    OVERLAPPED* client;
    os::OverlappedFile* file;
    const void* owner;
    bool starting = true;
    HRESULT status = spi::kPending;
    os::Deadline due = os::kNever;
    Call postponed;
  };

  void settle(Request& request, HRESULT status);
  os::Deadline finish_due();
  void run();

  os::OverlappedFiles client_files_;
  os::CompletionPort port_;
  os::FileHandle inner_file_;
  os::Mutex mutex_;
  os::Condition settled_;
  std::minstd_rand random_;
  std::list<Request> requests_;
  OVERLAPPED wake_{};
  bool wake_queued_ = false;
  bool stopping_ = false;
  os::Thread thread_;
};

}  // namespace ndverbs::profiles
