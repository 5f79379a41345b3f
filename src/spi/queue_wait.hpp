// Waiting for a result on the caller's own thread.
#pragma once

#include "spi/nd.hpp"

namespace ndverbs::spi {

// Found by QueryInterface on a software adapter's completion queue. It is Notify without an
// OVERLAPPED: the thread that waits also reads the sockets, so no other thread has to wake it.
struct IQueueWait : IUnknown {
  static constexpr GUID kIid{
      0x7D3A90C5, 0x1E62, 0x4F8B, {0x86, 0x4D, 0x2F, 0xB1, 0x5C, 0x93, 0xE0, 0x37}};

  // Like Notify with kNotifyAny. Returns kSuccess, or the queue's failure.
  virtual HRESULT Arm() noexcept = 0;
  // Whether a Notify that was made at the last Arm would have finished. It takes no lock.
  virtual bool HasFired() noexcept = 0;
  // Sleeps until HasFired, Interrupt or the timeout, of which a negative one means "never". Only
  // one thread may wait. Returns false if a signal handler ran.
  virtual bool Wait(int milliseconds) noexcept = 0;
  // Ends the current Wait, or the next one if there is none.
  virtual void Interrupt() noexcept = 0;
};

}  // namespace ndverbs::spi
