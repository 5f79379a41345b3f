// How libfabric's tables of C functions reach our classes. Each class derives from its fid_ struct.
#pragma once

#include <atomic>
#include <type_traits>
#include <utility>

#include "core/error.hpp"
#include "core/lifetime.hpp"
#include "core/use_count.hpp"
#include "fabric/libfabric.hpp"

namespace ndverbs::fabric {

using core::fail;
using core::required;
using core::UseCounted;
using core::UseRef;

// What a call does when a DLL's destructor makes it at process exit. Our threads have ended by
// then, so a call that may wait for them must fail.
enum class AtExit { kFails, kRuns };

// The one place where exceptions stop. A body that returns nothing has returned 0.
template <class Result, AtExit kAtExit = AtExit::kFails, class Body>
Result barrier(Body body) noexcept {
  try {
    core::refuse_forked_child();
    if constexpr (kAtExit == AtExit::kFails) core::refuse_after_threads_ended();
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return 0;
    } else {
      return body();
    }
  } catch (const std::exception&) {
    return -core::report_exception();
  }
}

// Returns the object behind a handle, which points to its fid_ struct or to that struct's fid.
template <class Object, class Handle>
Object& object_of(Handle* handle) noexcept {
  return static_cast<Object&>(*reinterpret_cast<typename Object::Handle*>(handle));
}

template <class Result, class... Arguments>
using CFunction = Result (*)(Arguments...);

// Converts to the table entry that calls `Method` on the first argument.
template <auto Method, AtExit kAtExit = AtExit::kFails>
struct Call {
  template <class Object, class Member>
  static Object class_of(Member Object::*);

  template <class Result, class Handle, class... Arguments>
  constexpr operator CFunction<Result, Handle*, Arguments...>() const {
    return [](Handle* handle, Arguments... arguments) {
      auto& object = object_of<decltype(class_of(Method))>(handle);
      return barrier<Result, kAtExit>([&] { return (object.*Method)(arguments...); });
    };
  }
};

// Converts to a table entry of any signature that fails with `Code`.
template <int Code>
struct FailWith {
  template <class Result, class... Arguments>
  constexpr operator CFunction<Result, Arguments...>() const {
    return [](Arguments...) -> Result { return -Code; };
  }
};

inline constexpr FailWith<FI_ENOSYS> kUnsupported;

template <class Object>
int close_object(fid* handle) noexcept {
  if (core::leaves_objects_alone()) return 0;
  Object* object = &object_of<Object>(handle);
  if constexpr (std::is_base_of_v<UseCounted, Object>) {
    if (object->in_use()) {
      base::warn("cannot close an object while others that use it are open");
      return -FI_EBUSY;
    }
  }
  delete object;
  return 0;
}

// Tells apart the classes that share an fclass.
template <class Object>
bool is_object(const fid& handle) noexcept {
  return handle.ops->close == close_object<Object>;
}

// Returns the object behind a handle that is to be bound, which must belong to `domain`.
template <class Object>
Object& object_in(fid& handle, const fid_domain& domain) {
  if (!is_object<Object>(handle) || &object_of<Object>(&handle).domain() != &domain)
    fail(FI_EINVAL, "the object to bind is another domain's");
  return object_of<Object>(&handle);
}

// The operations that every object has.
template <class Object>
constexpr fi_ops object_ops(decltype(fi_ops::bind) bind = kUnsupported,
                            decltype(fi_ops::control) control = kUnsupported,
                            decltype(fi_ops::ops_open) ops_open = kUnsupported) {
  return {sizeof(fi_ops), close_object<Object>, bind, control, ops_open, nullptr, kUnsupported};
}

// The body of fi_cq_strerror and fi_eq_strerror.
template <class Queue>
const char* status_string(Queue*, int prov_errno, const void*, char* text, std::size_t size) {
  const char* name = spi::status_name(prov_errno);
  if (text == nullptr || size == 0) return name != nullptr ? name : "unnamed ND status";
  barrier<int, AtExit::kRuns>(
      [&] { text[spi::status_text(prov_errno).copy(text, size - 1)] = '\0'; });
  return text;
}

}  // namespace ndverbs::fabric
