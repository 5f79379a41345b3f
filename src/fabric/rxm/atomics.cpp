// fi_atomic, fi_fetch_atomic, fi_compare_atomic and their variants.
#include "rdm/atomics.hpp"

#include "fabric/rxm/endpoint.hpp"

namespace ndverbs::fabric::rxm {
namespace {

static_assert(static_cast<int>(rdm::AtomicOp::kRead) == FI_ATOMIC_READ &&
              static_cast<int>(rdm::AtomicOp::kMaskedSwap) == FI_MSWAP);

using Elements = std::span<const fi_ioc>;

// Counts are cut to just past the limit, so that no size wraps.
std::size_t bytes_in(std::size_t count, std::size_t element) noexcept {
  return std::min(count, rdm::kEagerLimit) * element;
}

void add_elements(rdm::Buffers& buffers, Elements arrays, std::size_t element) {
  if (arrays.size() > rdm::kMaxBuffers)
    fail(FI_EINVAL, "an atomic takes up to {} buffers of each kind", rdm::kMaxBuffers);
  for (const fi_ioc& array : arrays) buffers.add(array.addr, bytes_in(array.count, element));
}

void fill_atomic(rdm::Request& request, const fi_msg_atomic& message, Elements compares,
                 Elements results) {
  const rdm::Operation kind = request.operation;
  const std::size_t element = rdm::atomic_element_size(kind, message.datatype, message.op);
  if (element == 0) fail(FI_EOPNOTSUPP, "this call has no such atomic: see fi_query_atomic");
  if (message.rma_iov_count > rdm::kMaxBuffers)
    fail(FI_EINVAL, "an atomic has up to {} targets", rdm::kMaxBuffers);
  request.remote = {};
  std::size_t size = 0;
  for (const fi_rma_ioc& target : std::span(message.rma_iov, message.rma_iov_count)) {
    request.remote.buffers[request.remote.count++] = {target.addr, target.count, target.key};
    size += bytes_in(target.count, element);
  }
  if (size > rdm::max_atomic_bytes(kind))
    fail(FI_EMSGSIZE, "this atomic takes up to {} elements", rdm::max_atomic_bytes(kind) / element);
  const bool has_operands = message.op != FI_ATOMIC_READ;
  if (has_operands) add_elements(request.buffers, {message.msg_iov, message.iov_count}, element);
  add_elements(request.compares, compares, element);
  add_elements(request.results, results, element);
  if ((has_operands && request.buffers.size() != size) ||
      (kind == rdm::Operation::kCompare && request.compares.size() != size) ||
      (kind != rdm::Operation::kAtomic && request.results.size() != size)) {
    fail(FI_EINVAL, "an atomic's buffers must have as many elements as its targets");
  }
  request.tag = std::bit_cast<std::uint64_t>(
      rdm::AtomicTag{static_cast<std::uint8_t>(message.datatype),
                     static_cast<std::uint8_t>(message.op), request.remote.count});
}

ssize_t post_atomic(fid_ep* endpoint, rdm::Operation kind, const fi_msg_atomic& message,
                    Elements compares, Elements results, std::uint64_t flags) noexcept {
  return object_of<Endpoint>(endpoint).transmit(
      kind, message.addr, message.context, flags, [&](rdm::Request& request) {
        if ((flags & FI_REMOTE_CQ_DATA) != 0) fail(FI_EBADFLAGS, "an atomic carries no CQ data");
        fill_atomic(request, message, compares, results);
      });
}

// The last arguments of each call that has one target and no flags.
struct Target {
  fi_addr_t peer;
  std::uint64_t address;
  std::uint64_t key;
  fi_datatype datatype;
  fi_op op;
  void* context;
};

ssize_t post_to(fid_ep* endpoint, rdm::Operation kind, const Target& to, Elements operands,
                Elements compares, Elements results, bool is_inject = false) noexcept {
  fi_rma_ioc target{to.address, 0, to.key};
  for (const fi_ioc& array : results.empty() ? operands : results) target.count += array.count;
  return post_atomic(endpoint, kind,
                     {operands.data(), nullptr, operands.size(), to.peer, &target, 1, to.datatype,
                      to.op, to.context},
                     compares, results,
                     is_inject ? kInjectFlags : object_of<Endpoint>(endpoint).transmit_flags());
}

std::array<fi_ioc, 1> one_array(const void* elements, std::size_t count) noexcept {
  return {{{const_cast<void*>(elements), count}}};
}

int describe_atomic(rdm::Operation kind, fi_datatype datatype, fi_op op,
                    fi_atomic_attr& attributes) {
  attributes.size = rdm::atomic_element_size(kind, datatype, op);
  if (attributes.size == 0) return -FI_EOPNOTSUPP;
  attributes.count = rdm::max_atomic_bytes(kind) / attributes.size;
  return 0;
}

template <rdm::Operation Kind>
int is_valid(fid_ep*, fi_datatype datatype, fi_op op, std::size_t* count) {
  fi_atomic_attr attributes{};
  const int result = describe_atomic(Kind, datatype, op, attributes);
  if (result == 0 && count != nullptr) *count = attributes.count;
  return result;
}

}  // namespace

int query_atomic(fid_domain*, fi_datatype datatype, fi_op op, fi_atomic_attr* attributes,
                 std::uint64_t flags) {
  fi_atomic_attr unwanted{};
  fi_atomic_attr& answer = attributes != nullptr ? *attributes : unwanted;
  switch (flags) {
    case 0: return describe_atomic(rdm::Operation::kAtomic, datatype, op, answer);
    case FI_FETCH_ATOMIC: return describe_atomic(rdm::Operation::kFetch, datatype, op, answer);
    case FI_COMPARE_ATOMIC: return describe_atomic(rdm::Operation::kCompare, datatype, op, answer);
    default: return (flags & FI_TAGGED) != 0 ? -FI_ENOSYS : -FI_EBADFLAGS;
  }
}

// In each call, `to` is the members of a Target.
fi_ops_atomic* atomic_ops() noexcept {
  using enum rdm::Operation;
  using std::size_t;
  static constinit fi_ops_atomic table{
      .size = sizeof(fi_ops_atomic),
      .write =
          [](fid_ep* ep, const void* operands, size_t count, void*, auto... to) {
            return post_to(ep, kAtomic, {to...}, one_array(operands, count), {}, {});
          },
      .writev = [](fid_ep* ep, const fi_ioc* operands, void**, size_t count,
                   auto... to) { return post_to(ep, kAtomic, {to...}, {operands, count}, {}, {}); },
      .writemsg =
          [](fid_ep* ep, const fi_msg_atomic* message, std::uint64_t flags) {
            return post_atomic(ep, kAtomic, *message, {}, {}, flags);
          },
      .inject =
          [](fid_ep* ep, const void* operands, size_t count, auto... to) {
            return post_to(ep, kAtomic, {to...}, one_array(operands, count), {}, {}, true);
          },
      .readwrite =
          [](fid_ep* ep, const void* operands, size_t count, void*, void* results, void*,
             auto... to) {
            return post_to(ep, kFetch, {to...}, one_array(operands, count), {},
                           one_array(results, count));
          },
      .readwritev =
          [](fid_ep* ep, const fi_ioc* operands, void**, size_t count, fi_ioc* results, void**,
             size_t result_count, auto... to) {
            return post_to(ep, kFetch, {to...}, {operands, count}, {}, {results, result_count});
          },
      .readwritemsg =
          [](fid_ep* ep, const fi_msg_atomic* message, fi_ioc* results, void**, size_t result_count,
             std::uint64_t flags) {
            return post_atomic(ep, kFetch, *message, {}, {results, result_count}, flags);
          },
      .compwrite =
          [](fid_ep* ep, const void* operands, size_t count, void*, const void* compares, void*,
             void* results, void*, auto... to) {
            return post_to(ep, kCompare, {to...}, one_array(operands, count),
                           one_array(compares, count), one_array(results, count));
          },
      .compwritev =
          [](fid_ep* ep, const fi_ioc* operands, void**, size_t count, const fi_ioc* compares,
             void**, size_t compare_count, fi_ioc* results, void**, size_t result_count,
             auto... to) {
            return post_to(ep, kCompare, {to...}, {operands, count}, {compares, compare_count},
                           {results, result_count});
          },
      .compwritemsg =
          [](fid_ep* ep, const fi_msg_atomic* message, const fi_ioc* compares, void**,
             size_t compare_count, fi_ioc* results, void**, size_t result_count,
             std::uint64_t flags) {
            return post_atomic(ep, kCompare, *message, {compares, compare_count},
                               {results, result_count}, flags);
          },
      .writevalid = is_valid<kAtomic>,
      .readwritevalid = is_valid<kFetch>,
      .compwritevalid = is_valid<kCompare>};
  return &table;
}

}  // namespace ndverbs::fabric::rxm
