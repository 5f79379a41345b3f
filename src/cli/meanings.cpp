#include "cli/meanings.hpp"

#include <rdma/fi_errno.h>

namespace ndverbs::cli {

Meaning meaning_of(HRESULT status) noexcept {
  switch (status) {
    case spi::kSuccess: return {"The call succeeded", "None"};
    case spi::kPending:
      return {"The request has begun, and will finish later",
              "It is no error: wait for the OVERLAPPED"};
    case spi::kTimeout:
      return {"The peer did not answer in time. It counts as a success",
              "A Linux peer answers a disconnect only when its program closes"};
    case spi::kIoTimeout:
      return {"The peer stopped answering",
              "It had no receive posted and the driver does not retry; an MTU mismatch; the link "
              "or the peer is down"};
    case spi::kBufferOverflow:
      return {"A buffer is too small",
              "A message longer than its receive; inline data above the limit; a completion queue "
              "that overflowed"};
    case spi::kDataOverrun:
      return {"There was more than fits",
              "A message longer than its receive, as when one end uses libfabric's netdir and the "
              "other verbs; too many buffers in a request; a completion queue that overflowed"};
    case spi::kBufferTooSmall:
    case spi::kInvalidBufferSize:
      return {"A buffer's size is not allowed",
              "Too much private data; a region of 0 bytes; too little room for an address"};
    case spi::kDeviceBusy:
      return {"The object is in use", "A region was deregistered while a window was bound to it"};
    case spi::kNoMoreEntries:
      return {"The queue is full",
              "Completions are not being read; too many unsignalled requests in a row"};
    case spi::kAccessViolation:
      return {"Memory was used outside what was granted",
              "A wrong or stale key, or one with its bytes swapped; a range past the region's end; "
              "a missing access right"};
    case spi::kRemoteError:
    case spi::kDataError:
    case spi::kRequestAborted:
      return {"The peer refused the request",
              "A message longer than the peer's receive; a bad key, range or right; a read on a "
              "connection that allows none"};
    case spi::kNoMemory:
    case spi::kOutOfMemory:
    case spi::kInsufficientResources:
      return {"The adapter or the system has run out of something",
              "Queue depth, buffers per request and inline size that are too large together, as on "
              "a ConnectX-5; too much registered memory"};
    case spi::kCanceled:
      return {"The request was flushed",
              "The connection ended first. If that was a surprise, look for an earlier error at "
              "either end"};
    case spi::kConnectionRefused:
      return {"The peer refused the connection",
              "Nothing listens on that port; the program there rejected it; one end speaks iWARP "
              "and the other RoCE"};
    case spi::kConnectionInvalid:
      return {"There is no connection", "A send before the connection was made, or after it ended"};
    case spi::kConnectionActive:
      return {"The connector or queue pair has been used",
              "Drivers allow each only one attempt: make a new one"};
    case spi::kConnectionAborted:
    case spi::kConnectionDisconnected:
      return {"The connection ended",
              "The peer closed or died; our own Disconnect ended a wait for the peer's"};
    case spi::kNetworkUnreachable:
    case spi::kHostUnreachable:
    case spi::kBadNetworkName:
      return {
          "The peer cannot be reached",
          "The address is not on the RDMA adapter's network; there is no route; the peer is off"};
    case spi::kInvalidAddress:
      return {"No adapter of this provider has the address",
              "It belongs to an ordinary network card; the RDMA port has no IP address yet"};
    case spi::kSharingViolation:
    case spi::kAddressAlreadyExists:
    case spi::kTooManyAddresses:
      return {
          "The address and port cannot be had",
          "Another program listens there; software RoCE's UDP port 4791 is taken; no port is free"};
    case spi::kAddressAlreadyAssociated:
    case spi::kAddressNotAssociated:
      return {"Bind was called twice, or not at all",
              "A connector or listener is bound exactly once, before use"};
    case spi::kDeviceRemoved:
    case spi::kDeviceNotReady:
      return {"The adapter is gone or not ready",
              "It was disabled or reset; its driver is being updated. Close everything and open it "
              "again"};
    case spi::kInvalidDeviceState:
    case spi::kInvalidDeviceRequest:
      return {
          "The call is not allowed now",
          "Private data was read after the handshake; a window that is not bound was invalidated"};
    case spi::kNotSupported:
    case spi::kNotImplemented:
    case spi::kNoInterface:
    case spi::kNoAggregation:
      return {
          "The driver does not offer this",
          "Shared receive queues or resizing on an older card; a provider that has only version 1"};
    case spi::kUnsuccessful:
    case spi::kInternalError:
    case spi::kUnexpected:
      return {"The driver failed and does not say why",
              "A fault in the driver or firmware: see the system's event log"};
    default:
      return {"An argument is not valid; a number in the name says which",
              "A size above the adapter's limit; a null pointer; objects of different adapters; an "
              "Accept that asks for reads which the peer did not offer"};
  }
}

std::span<const FabricError> fabric_errors() noexcept {
  static constexpr FabricError kErrors[] = {
      {FI_SUCCESS, "FI_SUCCESS", "None"},
      {FI_EPERM, "FI_EPERM", "The program lacks a privilege"},
      {FI_ENOENT, "FI_ENOENT", "A provider's file is missing"},
      {FI_EINTR, "FI_EINTR", "A signal ended a wait"},
      {FI_EIO, "FI_EIO",
       "A transfer failed, and prov_errno says how: often a message longer than its receive, or a "
       "bad key"},
      {FI_E2BIG, "FI_E2BIG", "Too many arguments or buffers"},
      {FI_EBADF, "FI_EBADF", "The object has been closed"},
      {FI_EAGAIN, "FI_EAGAIN",
       "It is no error: the queue is full or empty. Read completions and try again"},
      {FI_ENOMEM, "FI_ENOMEM",
       "The adapter refuses the queue sizes together, and the log has a set that fits; on Linux, "
       "`ulimit -l` is too low"},
      {FI_EACCES, "FI_EACCES", "A region lacks the access right, or the program a privilege"},
      {FI_EFAULT, "FI_EFAULT", "The memory is not mapped, or not writable"},
      {FI_EBUSY, "FI_EBUSY", "An object was closed before those that use it"},
      {FI_ENODEV, "FI_ENODEV", "The adapter is gone, or no domain has that name"},
      {FI_EINVAL, "FI_EINVAL",
       "A buffer with no descriptor; more buffers than iov_limit; more than 55 bytes of connection "
       "data"},
      {FI_EMFILE, "FI_EMFILE", "The process has too many open files"},
      {FI_ENOSPC, "FI_ENOSPC", "A table is full"},
      {FI_ENOSYS, "FI_ENOSYS",
       "The provider does not offer the call, or the program asks for a newer libfabric"},
      {FI_ENOMSG, "FI_ENOMSG", "No message matches"},
      {FI_ENODATA, "FI_ENODATA",
       "No provider meets the hints, or no adapter has the address. FI_LOG_LEVEL=info names the "
       "field"},
      {FI_EOVERFLOW, "FI_EOVERFLOW", "A value is too large"},
      {FI_EMSGSIZE, "FI_EMSGSIZE", "More than max_msg_size, or an inject above inject_size"},
      {FI_ENOPROTOOPT, "FI_ENOPROTOOPT", "The provider has no such option"},
      {FI_EOPNOTSUPP, "FI_EOPNOTSUPP",
       "The adapter lacks the feature: atomics, immediate data, or reads on this connection"},
      {FI_EADDRINUSE, "FI_EADDRINUSE",
       "Another program listens on the port; software RoCE's UDP port 4791 is taken"},
      {FI_EADDRNOTAVAIL, "FI_EADDRNOTAVAIL", "No adapter has the address"},
      {FI_ENETDOWN, "FI_ENETDOWN", "The link is down"},
      {FI_ENETUNREACH, "FI_ENETUNREACH", "There is no route to the peer"},
      {FI_ECONNABORTED, "FI_ECONNABORTED", "The connection ended while it was being made"},
      {FI_ECONNRESET, "FI_ECONNRESET", "The peer closed or died"},
      {FI_ENOBUFS, "FI_ENOBUFS", "The system has run out of buffers"},
      {FI_EISCONN, "FI_EISCONN", "The endpoint has connected already"},
      {FI_ENOTCONN, "FI_ENOTCONN", "A send before FI_CONNECTED, or after FI_SHUTDOWN"},
      {FI_ESHUTDOWN, "FI_ESHUTDOWN", "The endpoint has been shut down"},
      {FI_ETIMEDOUT, "FI_ETIMEDOUT",
       "The peer is unreachable or did not answer: a firewall, or iWARP at one end and RoCE at the "
       "other"},
      {FI_ECONNREFUSED, "FI_ECONNREFUSED",
       "Nothing listens on that port, or the program there rejected the connection"},
      {FI_EHOSTDOWN, "FI_EHOSTDOWN", "The peer is off"},
      {FI_EHOSTUNREACH, "FI_EHOSTUNREACH", "The peer is not on the adapter's network"},
      {FI_EALREADY, "FI_EALREADY", "The same operation is under way"},
      {FI_EINPROGRESS, "FI_EINPROGRESS", "The operation has begun, and will finish later"},
      {FI_EREMOTEIO, "FI_EREMOTEIO", "The peer reported a failure"},
      {FI_ECANCELED, "FI_ECANCELED",
       "The connection ended before the operation did. If that was a surprise, look for an earlier "
       "error at either end"},
      {FI_EKEYREJECTED, "FI_EKEYREJECTED", "The provider cannot give the requested key"},
      {FI_EOTHER, "FI_EOTHER",
       "Upstream's Windows providers give it for most ND statuses, such as refused queue sizes. "
       "ndverbs never does"},
      {FI_ETOOSMALL, "FI_ETOOSMALL",
       "The buffer for a name, option or event is too small; the needed size was stored"},
      {FI_EOPBADSTATE, "FI_EOPBADSTATE", "The endpoint is not enabled yet, or is enabled already"},
      {FI_EAVAIL, "FI_EAVAIL", "An error entry waits: call fi_cq_readerr or fi_eq_readerr"},
      {FI_EBADFLAGS, "FI_EBADFLAGS", "The call does not take one of the flags"},
      {FI_ENOEQ, "FI_ENOEQ", "No event queue is bound"},
      {FI_EDOMAIN, "FI_EDOMAIN", "The objects belong to different domains"},
      {FI_ENOCQ, "FI_ENOCQ", "No completion queue is bound"},
      {FI_ECRC, "FI_ECRC", "Data was damaged on the way"},
      {FI_ETRUNC, "FI_ETRUNC", "A message was longer than its receive"},
      {FI_ENOKEY, "FI_ENOKEY", "The key is in use or unknown"},
      {FI_ENOAV, "FI_ENOAV", "No address vector is bound"},
      {FI_EOVERRUN, "FI_EOVERRUN", "A queue overflowed"},
      {FI_ENORX, "FI_ENORX", "The peer had no receive posted"},
  };
  return kErrors;
}

}  // namespace ndverbs::cli
