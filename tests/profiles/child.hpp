// The bases of the objects that an adapter creates.
#pragma once

#include "profiles/card.hpp"
#include "profiles/wrapper.hpp"

namespace ndverbs::profiles {

// Counts the objects of strict adapters. One that is alive when the process ends has leaked.
inline std::atomic<long> strict_objects;

// This is a separate base class so that the card outlives softnd's object.
class CardUser {
 public:
  CardUser(const CardUser&) = delete;
  CardUser& operator=(const CardUser&) = delete;

 protected:
  explicit CardUser(SharedCard card) : card_(std::move(card)) {
    if (profile().strict) ++strict_objects;
  }
  ~CardUser() {
    if (profile().strict) --strict_objects;
  }
  Card& card() const { return *card_; }
  const Profile& profile() const { return card_->profile; }

 private:
  SharedCard card_;
};

template <class Interface>
class Child : protected CardUser, public Wrapper<Interface> {
 public:
  Child(spi::Ref<Interface> inner, SharedCard card)
      : CardUser(std::move(card)), Wrapper<Interface>(std::move(inner)) {}
};

// What softnd has behind an object that the client passes in.
template <class Interface>
Interface* unwrap(spi::IUnknown* object) {
  return object == nullptr ? nullptr : &static_cast<Wrapper<Interface>*>(object)->inner();
}

// Where an object's requests finish.
struct Home {
  SharedCard card;
  std::shared_ptr<os::OverlappedFile> file;  // Only if the card has a relay.
};

template <class Interface>
class OverlappedChild : public Child<Interface> {
 public:
  OverlappedChild(spi::Ref<Interface> inner, const Home& home)
      : Child<Interface>(std::move(inner), home.card), file_(home.file) {}

  HRESULT CancelOverlappedRequests() noexcept override {
    return this->inner().CancelOverlappedRequests();
  }
  HRESULT GetOverlappedResult(OVERLAPPED* request, BOOL wait) noexcept override {
    const HRESULT status = file_ ? os::request_status(request, wait != 0)
                                 : this->inner().GetOverlappedResult(request, wait);
    return status != spi::kPending && is_removed() ? spi::kDeviceRemoved : status;
  }

 protected:
  ~OverlappedChild() override { require_no_requests(); }

  void require_no_requests() const {
    if (file_ && has_requests()) {
      misuse("an object was released before its overlapped requests had finished");
    }
  }

  // await() is for a call that waits for an event, and perform() for one that finishes by itself.
  HRESULT await(OVERLAPPED* request, const Relay::Call& call) {
    return start(request, call, false);
  }
  HRESULT perform(OVERLAPPED* request, const Relay::Call& call) {
    return start(request, call, true);
  }
  HRESULT clean_up(OVERLAPPED* request, const Relay::Call& call) {
    return issue(request, call, true);
  }
  HRESULT postpone(OVERLAPPED* request, Relay::Call call, std::chrono::milliseconds delay) {
    return this->card().relay->postpone(this, *file_, request, std::move(call), delay);
  }
  bool cancel_postponed() { return file_ && this->card().relay->cancel_postponed(this); }
  bool has_requests() const { return this->card().relay->has_requests_of(this); }

 private:
  HRESULT start(OVERLAPPED* request, const Relay::Call& call, bool brief) {
    if (const HRESULT failure = injected_failure()) return failure;
    const HRESULT status = issue(request, call, brief);
    if (is_removed()) this->inner().CancelOverlappedRequests();  // Another thread just removed it.
    return status;
  }

  HRESULT issue(OVERLAPPED* request, const Relay::Call& call, bool brief) {
    return file_ ? this->card().relay->start(this, *file_, request, call, brief) : call(request);
  }

  std::shared_ptr<os::OverlappedFile> file_;
  RemovalWatch watch_{[this] { this->inner().CancelOverlappedRequests(); }};
};

}  // namespace ndverbs::profiles
