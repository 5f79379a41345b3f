#include "loader/error_text.hpp"

#include <rdma/fi_errno.h>

#include <array>
#include <cstring>

#include "base/libfabric_names.hpp"

namespace ndverbs::loader {
namespace {

struct ErrorText {
  int error;
  const char* text;
};

// libfabric's own errors, and those for which msvcrt's strerror says "Unknown error".
constexpr auto kErrorTexts = std::to_array<ErrorText>({
    {FI_SUCCESS, "Success"},
    {FI_EAGAIN, "Resource temporarily unavailable"},
    {FI_EWOULDBLOCK, "Operation would block"},
    {FI_ENOMEM, "Cannot allocate memory"},
    {FI_ENOMSG, "No message of desired type"},
    {FI_ENODATA, "No data available"},
    {FI_EOVERFLOW, "Value too large for defined data type"},
    {FI_EMSGSIZE, "Message too long"},
    {FI_ENOPROTOOPT, "Protocol not available"},
    {FI_EOPNOTSUPP, "Operation not supported"},
    {FI_EADDRINUSE, "Address already in use"},
    {FI_EADDRNOTAVAIL, "Cannot assign requested address"},
    {FI_ENETDOWN, "Network is down"},
    {FI_ENETUNREACH, "Network is unreachable"},
    {FI_ECONNABORTED, "Software caused connection abort"},
    {FI_ECONNRESET, "Connection reset by peer"},
    {FI_ENOBUFS, "No buffer space available"},
    {FI_EISCONN, "Transport endpoint is already connected"},
    {FI_ENOTCONN, "Transport endpoint is not connected"},
    {FI_ESHUTDOWN, "Cannot send after transport endpoint shutdown"},
    {FI_ETIMEDOUT, "Connection timed out"},
    {FI_ECONNREFUSED, "Connection refused"},
    {FI_EHOSTDOWN, "Host is down"},
    {FI_EHOSTUNREACH, "No route to host"},
    {FI_EALREADY, "Operation already in progress"},
    {FI_EINPROGRESS, "Operation now in progress"},
    {FI_EREMOTEIO, "Remote I/O error"},
    {FI_ECANCELED, "Operation canceled"},
    {FI_EKEYREJECTED, "Key was rejected by service"},
    {FI_ETOOSMALL, "Provided buffer is too small"},
    {FI_EOPBADSTATE, "Operation not permitted in current state"},
    {FI_EAVAIL, "Error available"},
    {FI_EBADFLAGS, "Flags not supported"},
    {FI_ENOEQ, "Missing or unavailable event queue"},
    {FI_EDOMAIN, "Invalid resource domain"},
    {FI_ENOCQ, "Missing or unavailable completion queue"},
    {FI_ECRC, "CRC error"},
    {FI_ETRUNC, "Truncation error"},
    {FI_ENOKEY, "Required key not available"},
    {FI_ENOAV, "Missing or unavailable address vector"},
    {FI_EOVERRUN, "Queue has been overrun"},
    {FI_ENORX, "Receiver not ready, no receive buffers available"},
    {libfabric::kErrorNoMr, "Memory registration limit exceeded"},
    {libfabric::kErrorFirewallAddr, "Host is behind a firewall"},
});

}  // namespace

const char* error_text(int error) {
  for (const ErrorText& entry : kErrorTexts) {
    if (entry.error == error || -entry.error == error) return entry.text;
  }
  if (error <= -FI_ERRNO_OFFSET || error >= FI_ERRNO_OFFSET) return "Unspecified error";
  return std::strerror(error < 0 ? -error : error);  // NOLINT(concurrency-mt-unsafe)
}

}  // namespace ndverbs::loader
