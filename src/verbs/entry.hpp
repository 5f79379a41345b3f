// rdma-core's headers, and the barriers of the exported functions: one for each of the three ways
// in which those report an error. None is noexcept, since a cancelled thread unwinds through them.
#pragma once

#include "os/platform.hpp"

#include <infiniband/driver.h>
#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>

#include <atomic>
#include <type_traits>

#include "core/error.hpp"
#include "core/lifetime.hpp"
#include "os/program_errno.hpp"

namespace ndverbs::verbs {

using core::fail;

// Returns 0 or the error number itself, as most of libibverbs does.
template <class Body>
int returning_errno(Body body) {
  try {
    core::refuse_forked_child();
    core::refuse_after_threads_ended();
    body();
    return 0;
  } catch (const std::exception&) {
    const int number = core::report_exception();
    os::set_program_errno(number);
    return number;
  }
}

// Returns 0, or -1 with errno set, as librdmacm does.
template <class Body>
int returning_minus_one(Body body) {
  return returning_errno(body) == 0 ? 0 : -1;
}

// Returns the body's pointer, or null with errno set.
template <class Body>
auto returning_pointer(Body body) {
  decltype(body()) result = nullptr;
  returning_errno([&] { result = body(); });
  return result;
}

// Fails with EOPNOTSUPP, naming what ND lacks and what to use instead.
[[noreturn]] inline void unsupported(std::string_view what, std::string_view instead) {
  fail(EOPNOTSUPP, "NetworkDirect has no {}; {}", what, instead);
}

// Returns our object behind a handle. Each class derives from rdma-core's struct.
template <class Object, class Handle>
Object& ours(Handle* handle) {
  return static_cast<Object&>(core::required(handle, "a handle"));
}

// Runs a call that destroys an object, unless objects must be left alone, as at process exit.
template <class Body>
int destroying(Body body) {
  return core::leaves_objects_alone() ? 0 : returning_errno(body);
}

template <class Object, class Handle>
int destroy_unused(Handle* handle) {
  return destroying([&] {
    auto& object = ours<Object>(handle);
    if (object.in_use()) fail(EBUSY, "cannot destroy an object while others use it");
    delete &object;
  });
}

}  // namespace ndverbs::verbs
