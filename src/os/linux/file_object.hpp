// What an overlapped file's HANDLE points to on Linux. The client and the provider are different
// libraries, so these two interfaces are all that they know of each other.
#pragma once

#include "os/platform.hpp"

namespace ndverbs::os {

class PortObject {
 public:
  virtual void post(OVERLAPPED* request) noexcept = 0;

 protected:
  ~PortObject() = default;
};

class FileObject {
 public:
  virtual void attach(PortObject* port) noexcept = 0;
  virtual void close() noexcept = 0;

 protected:
  ~FileObject() = default;
};

}  // namespace ndverbs::os
