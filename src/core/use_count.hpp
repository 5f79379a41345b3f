// Use counts, with which an API layer detects a program that closes objects in the wrong order.
#pragma once

#include <atomic>
#include <cstddef>

namespace ndverbs::core {

// An object that cannot be closed while others use it.
class UseCounted {
 public:
  bool in_use() const noexcept { return users_.load() != 0; }

 private:
  template <class>
  friend class UseRef;
  std::atomic<std::size_t> users_{0};
};

// Counts as one use of a UseCounted object, which it does not own.
template <class Object>
class UseRef {
 public:
  UseRef() = default;
  explicit UseRef(Object& object) noexcept { bind(object); }
  ~UseRef() { unbind(); }
  UseRef(const UseRef&) = delete;
  UseRef& operator=(const UseRef&) = delete;

  // The reference must not be bound already.
  void bind(Object& object) noexcept {
    object_ = &object;
    ++object.users_;
  }
  void unbind() noexcept {
    if (object_ != nullptr) --object_->users_;
    object_ = nullptr;
  }

  explicit operator bool() const noexcept { return object_ != nullptr; }
  Object& operator*() const noexcept { return *object_; }
  Object* operator->() const noexcept { return object_; }

 private:
  Object* object_ = nullptr;
};

}  // namespace ndverbs::core
