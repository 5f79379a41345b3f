// How a Send or Write maps to packets, which is the same for every service.
#pragma once

#include "soft/queues/receive_info.hpp"
#include "soft/queues/send_queue.hpp"
#include "soft/roce/packet.hpp"

namespace ndverbs::soft::roce {

// The headers of the packet that has `bytes` of a request from `offset`, less its QPN and PSN.
inline TransportHeaders message_header(const SendRequest& request, std::uint32_t offset,
                                       std::uint32_t bytes) {
  const bool is_send = request.type == spi::RequestType::kSend;
  const bool last = offset + bytes == request.length;
  const bool has_immediate = last && request.immediate.has_value();
  return {.operation = is_send ? Operation::kSend : Operation::kWrite,
          .first = offset == 0,
          .last = last,
          .has_immediate = has_immediate,
          .solicited = last && (is_send || has_immediate) && request.has(spi::kOpSolicitEvent),
          .address = request.remote_address + offset,
          .key = request.remote_key,
          .length = request.length,
          .immediate = request.immediate.value_or(0)};
}

// `header` is that of a message's last packet.
inline ReceiveInfo receive_info_of(const TransportHeaders& header, ReceiveInfo::Kind with_immediate,
                                   std::uint32_t written) {
  return {header.immediate,
          {written},
          header.has_immediate ? with_immediate : ReceiveInfo::Kind::kMessage,
          header.solicited};
}

}  // namespace ndverbs::soft::roce
