// The objects that an adapter creates.
#pragma once

#include <memory>
#include <vector>

#include "os/overlapped_file.hpp"
#include "soft/nd/adapter.hpp"

namespace ndverbs::soft {

template <class Interface>
class Child : public Object<Interface> {
 public:
  Adapter& adapter() const { return *adapter_; }

 protected:
  explicit Child(Adapter& adapter) : adapter_(add_ref(adapter)), mutex_(adapter.mutex()) {}
  os::Mutex& mutex() const { return mutex_; }

 private:
  bool caller_holds_lock() const noexcept final { return mutex_.is_owned(); }

  Ref<Adapter> adapter_;
  os::Mutex& mutex_;
};

// For an object whose interface extends `Plain` with immediates, which only some transports have.
template <class Plain, class Class>
HRESULT query_with_immediates(Class& self, const GUID& iid, void** object) {
  using Extended = typename Class::Interface;
  if (object != nullptr && iid == Extended::kIid &&
      !self.adapter().stack().transport().has_immediates()) {
    *object = nullptr;
    return spi::kNoInterface;
  }
  return self.::ndverbs::soft::Object<Extended>::QueryInterface(
      iid == Plain::kIid ? Extended::kIid : iid, object);
}

// Empty unless `unknown` is a Class that `adapter` created.
template <class Class>
Ref<Class> child_of(const Adapter& adapter, spi::IUnknown* unknown) {
  void* found = nullptr;
  if (unknown == nullptr || unknown->QueryInterface(Class::kOwnIid, &found) != spi::kSuccess) {
    return nullptr;
  }
  Ref<Class> child(static_cast<Class*>(static_cast<typename Class::Interface*>(found)));
  return &child->adapter() == &adapter ? std::move(child) : nullptr;
}

using File = std::shared_ptr<os::OverlappedFile>;

template <class Interface>
class OverlappedChild : public Child<Interface> {
 public:
  HRESULT GetOverlappedResult(OVERLAPPED* overlapped, BOOL wait) noexcept override {
    return overlapped == nullptr ? spi::kInvalidParameter
                                 : os::request_status(overlapped, wait != 0);
  }

 protected:
  OverlappedChild(Adapter& adapter, File file)
      : Child<Interface>(adapter), file_(std::move(file)) {}
  os::OverlappedFile& file() const { return *file_; }

  // What to return for a request that has already succeeded. ND lets it finish inline, but several
  // clients that give no event wait for a packet on their completion port whatever is returned.
  HRESULT succeed(OVERLAPPED* request) const noexcept {
    if (request == nullptr || request->hEvent != nullptr) return spi::kSuccess;
    os::begin_request(request);
    file_->finish(request, spi::kSuccess);
    return spi::kPending;
  }

 private:
  File file_;
};

// Overlapped requests that wait for the same event.
class PendingRequests {
 public:
  // Reserves room for a few requests, since a client adds them while data is moving.
  explicit PendingRequests(os::OverlappedFile& file) : file_(file) { requests_.reserve(4); }

  HRESULT add(OVERLAPPED* request) noexcept {
    return guarded([&] {
      requests_.push_back(request);
      os::begin_request(request);
      return spi::kPending;
    });
  }

  void finish_all(HRESULT status) noexcept {
    for (OVERLAPPED* const request : requests_) file_.finish(request, status);
    requests_.clear();
  }

 private:
  os::OverlappedFile& file_;
  std::vector<OVERLAPPED*> requests_;
};

// Where a client asked to be notified. A software adapter has no interrupt to steer.
struct Affinity {
  HRESULT report(USHORT* group_out, KAFFINITY* mask_out) const {
    if (group_out == nullptr || mask_out == nullptr) return spi::kInvalidParameter;
    *group_out = group;
    *mask_out = mask;
    return spi::kSuccess;
  }

  USHORT group;
  KAFFINITY mask;
};

}  // namespace ndverbs::soft
