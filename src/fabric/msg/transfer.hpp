// The data path: from a libfabric call to one ND request on the program's own buffers. The code is
// all inline, so that each call pays only for the cases that its arguments allow.
#pragma once

#include <algorithm>

#include "fabric/memory_region.hpp"
#include "fabric/msg/endpoint.hpp"

namespace ndverbs::fabric {

struct Buffers {
  const iovec* vector;
  void* const* descriptors;  // The array may be null, and so may each descriptor.
  std::size_t count;
};

// The remote address, key and CQ data of a request. ND takes the low 32 bits of the last two.
struct Remote {
  std::uint64_t address = 0;
  std::uint64_t key = 0;
  std::uint64_t data = 0;
};

// Buffers as ND takes them. Empty ones are left out, and need no descriptor.
struct SgeList {
  NDVERBS_INLINE explicit SgeList(const Buffers& buffers) noexcept {
    for (std::size_t index = 0; index < buffers.count; ++index) {
      const iovec& buffer = buffers.vector[index];
      if (buffer.iov_len == 0) continue;
      const void* descriptor =
          buffers.descriptors != nullptr ? buffers.descriptors[index] : nullptr;
      const auto part = static_cast<ULONG>(std::min<std::size_t>(buffer.iov_len, UINT32_MAX));
      entries[count++] = {buffer.iov_base, part, token_of(descriptor)};
      length += std::min<std::size_t>(buffer.iov_len, std::size_t{1} << 32);
      registered = registered && descriptor != nullptr;
    }
  }

  spi::Sge entries[core::kMaxSge];
  ULONG count = 0;
  std::size_t length = 0;
  bool registered = true;
};

// Each of these logs the cause, and returns the call's error.
NDVERBS_COLD ssize_t count_error(std::size_t count, std::size_t limit) noexcept;
NDVERBS_COLD ssize_t length_error(std::size_t length, std::size_t limit, const char* name) noexcept;
NDVERBS_COLD ssize_t unregistered_error(std::size_t length, std::size_t inject_size) noexcept;
NDVERBS_COLD ssize_t cq_data_error() noexcept;
NDVERBS_COLD ssize_t level_error() noexcept;
NDVERBS_COLD ssize_t post_failure(HRESULT status) noexcept;

inline DataPath& path_of(fid_ep* endpoint) noexcept { return object_of<Endpoint>(endpoint).path; }

NDVERBS_INLINE ssize_t unlock_after_post(core::DataLock& lock, HRESULT status) noexcept {
  if (status != spi::kSuccess) [[unlikely]] {
    lock.unlock();
    return post_failure(status);
  }
  lock.unlock();
  return 0;
}

// Posts a send, write or read. FI_COMPLETION in `flags` decides whether it is signaled.
template <core::Operation Kind>
NDVERBS_INLINE ssize_t transmit(DataPath& path, const Buffers& buffers, void* context,
                                std::uint64_t flags, const Remote& remote = {}) noexcept {
  if (core::properties_of(Kind).has_immediate && !path.has_immediates) return cq_data_error();
  if (buffers.count > 1 && buffers.count > path.sizes.tx_sge) [[unlikely]] {
    return count_error(buffers.count, path.sizes.tx_sge);
  }
  if ((flags & kUnsupportedLevels) != 0) [[unlikely]]
    return level_error();
  const SgeList list(buffers);
  constexpr bool kCanInline = Kind != core::Operation::kRead;
  ULONG nd_flags = (flags & FI_FENCE) != 0 ? spi::kOpReadFence : 0;
  if (kCanInline && (flags & FI_MORE) != 0) nd_flags |= path.more_flag;
  if (kCanInline && list.length <= path.sizes.inline_size) {
    if (list.count != 0) nd_flags |= spi::kOpInline;
  } else if (kCanInline && (flags & FI_INJECT) != 0) [[unlikely]] {
    return length_error(list.length, path.sizes.inline_size, "inject_size");
  } else if (list.length > path.max_length) [[unlikely]] {
    return length_error(list.length, path.max_length, "max_msg_size");
  } else if (!list.registered) [[unlikely]] {
    return unregistered_error(list.length, kCanInline ? path.sizes.inline_size : 0);
  }
  // A read completes only when the peer has answered, so it needs no confirmation. As on Linux, a
  // completion level on a read makes it signaled.
  constexpr bool kIsRead = Kind == core::Operation::kRead;
  const bool reported = (flags & (kIsRead ? FI_COMPLETION | kPeerLevels : FI_COMPLETION)) != 0;
  const core::WorkRequest work{
      {context, Kind, reported ? core::Report::kSignaled : core::Report::kUnsignaled},
      list.entries,
      list.count,
      nd_flags,
      remote.address,
      static_cast<std::uint32_t>(remote.key),
      static_cast<std::uint32_t>(remote.data)};
  path.queue_pair->transmit_lock().lock();
  const HRESULT status = !kIsRead && reported && (flags & kPeerLevels) != 0
                             ? path.queue_pair->post_confirmed(work)
                             : path.queue_pair->post<core::Tracking::kOn>(work);
  return unlock_after_post(path.queue_pair->transmit_lock(), status);
}

// The fast path of fi_send and fi_write is for a registered buffer, the usual flags and a queue
// that is not full. If this returns true, it has taken the lock, and post_plain() must follow.
NDVERBS_INLINE bool lock_for_plain(DataPath& path, std::size_t length, void* descriptor) noexcept {
  core::QueuePair& queue_pair = *path.queue_pair;
  if (length - 1 >= path.max_plain_send || descriptor == nullptr ||
      !queue_pair.transmit_lock().try_lock()) [[unlikely]] {
    return false;
  }
  if (queue_pair.can_post()) [[likely]]
    return true;
  queue_pair.transmit_lock().unlock();
  return false;
}

template <core::Operation Kind>
NDVERBS_INLINE ssize_t post_plain(DataPath& path, const void* buffer, std::size_t length,
                                  void* descriptor, void* context,
                                  const Remote& remote = {}) noexcept {
  const spi::Sge sge{const_cast<void*>(buffer), static_cast<ULONG>(length), token_of(descriptor)};
  const HRESULT status =
      path.queue_pair->post_into_room({{context, Kind, core::Report::kSignaled},
                                       &sge,
                                       1,
                                       length <= path.sizes.inline_size ? spi::kOpInline : 0,
                                       remote.address,
                                       static_cast<std::uint32_t>(remote.key)});
  return unlock_after_post(path.queue_pair->transmit_lock(), status);
}

// Returns the flags for a call that takes none. given_flags serves the calls that do.
inline std::uint64_t implied_flags(const DataPath& path) noexcept {
  return path.default_flags | path.forced_flags;
}
inline std::uint64_t given_flags(const DataPath& path, std::uint64_t flags) noexcept {
  // As on Linux, a default of FI_COMPLETION holds for every call. So does a default level, unless
  // the call names another.
  const bool has_level = (flags & (FI_INJECT_COMPLETE | kPeerLevels)) != 0;
  return flags | (implied_flags(path) & (has_level ? FI_COMPLETION : FI_COMPLETION | kPeerLevels));
}

// Checks a receive's buffers, and calls `post` with their SGEs and the number of those.
template <class Post>
NDVERBS_INLINE ssize_t receive_into(const Buffers& buffers, std::size_t max_buffers,
                                    std::size_t max_length, Post post) noexcept {
  if (buffers.count > 1 && buffers.count > max_buffers) [[unlikely]] {
    return count_error(buffers.count, max_buffers);
  }
  SgeList list(buffers);
  if (!list.registered) [[unlikely]] {
    // Linux verbs takes a null buffer of any length, and fabtests posts one for an empty message.
    if (list.count != 1 || list.entries[0].buffer != nullptr)
      return unregistered_error(list.length, 0);
    list.count = 0;
  }
  // No message is longer than max_length, so buffer space beyond that is left out.
  if (list.length > max_length) [[unlikely]] {
    for (spi::Sge& entry : std::span(list.entries, list.count)) {
      entry.length = static_cast<ULONG>(std::min<std::size_t>(entry.length, max_length));
      max_length -= entry.length;
    }
  }
  const HRESULT status = post(list.entries, list.count);
  return status == spi::kSuccess ? 0 : post_failure(status);
}

}  // namespace ndverbs::fabric
