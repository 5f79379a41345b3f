// fi_send, fi_recv, fi_tsend, fi_trecv and their variants. A message is copied or, if it is long,
// registered for the rendezvous, so descriptors are not used.
#include "fabric/rxm/endpoint.hpp"

namespace ndverbs::fabric::rxm {
namespace {

using rdm::Operation;
constexpr Operation kMessage = Operation::kMessage;
constexpr Operation kTagged = Operation::kTagged;

ssize_t send(fid_ep* endpoint, Operation operation, const fi_msg_tagged& message,
             std::uint64_t flags) noexcept {
  return object_of<Endpoint>(endpoint).send(operation, message, flags);
}

fi_msg_tagged with_no_tag(const fi_msg& message) noexcept {
  return {message.msg_iov, nullptr,     message.iov_count, message.addr, 0, 0,
          message.context, message.data};
}

// An untagged call is the tagged one without its tag and ignore mask, which are empty packs here.
// The calls for one buffer are flattened, which makes most tests in the short path constant.
template <Operation Kind, class... Tag>
struct Calls {
  static ssize_t receive_vector(fid_ep* endpoint, const iovec* vector, void**, std::size_t count,
                                fi_addr_t from, Tag... tag, Tag... ignore, void* context) {
    auto& self = object_of<Endpoint>(endpoint);
    return self.receive(
        Kind, {vector, nullptr, count, from, (tag + ... + 0U), (ignore + ... + 0U), context},
        self.receive_flags());
  }

  NDVERBS_FLATTEN static ssize_t receive_buffer(fid_ep* endpoint, void* buffer, std::size_t length,
                                                void*, fi_addr_t from, Tag... tag, Tag... ignore,
                                                void* context) {
    const iovec vector{buffer, length};
    return receive_vector(endpoint, &vector, nullptr, 1, from, tag..., ignore..., context);
  }

  static ssize_t send_vector(fid_ep* endpoint, const iovec* vector, void**, std::size_t count,
                             fi_addr_t to, Tag... tag, void* context) {
    return send(endpoint, Kind, {vector, nullptr, count, to, (tag + ... + 0U), 0, context},
                object_of<Endpoint>(endpoint).transmit_flags());
  }

  NDVERBS_FLATTEN static ssize_t send_buffer(fid_ep* endpoint, const void* buffer,
                                             std::size_t length, void*, fi_addr_t to, Tag... tag,
                                             void* context) {
    const iovec vector{const_cast<void*>(buffer), length};
    return send_vector(endpoint, &vector, nullptr, 1, to, tag..., context);
  }

  NDVERBS_FLATTEN static ssize_t send_with_data(fid_ep* endpoint, const void* buffer,
                                                std::size_t length, void*, std::uint64_t data,
                                                fi_addr_t to, Tag... tag, void* context) {
    const iovec vector{const_cast<void*>(buffer), length};
    return send(endpoint, Kind, {&vector, nullptr, 1, to, (tag + ... + 0U), 0, context, data},
                object_of<Endpoint>(endpoint).transmit_flags() | FI_REMOTE_CQ_DATA);
  }

  NDVERBS_FLATTEN static ssize_t inject(fid_ep* endpoint, const void* buffer, std::size_t length,
                                        fi_addr_t to, Tag... tag) {
    const iovec vector{const_cast<void*>(buffer), length};
    return send(endpoint, Kind, {&vector, nullptr, 1, to, (tag + ... + 0U)}, kInjectFlags);
  }

  NDVERBS_FLATTEN static ssize_t inject_with_data(fid_ep* endpoint, const void* buffer,
                                                  std::size_t length, std::uint64_t data,
                                                  fi_addr_t to, Tag... tag) {
    const iovec vector{const_cast<void*>(buffer), length};
    return send(endpoint, Kind, {&vector, nullptr, 1, to, (tag + ... + 0U), 0, nullptr, data},
                kInjectFlags | FI_REMOTE_CQ_DATA);
  }
};

template <class Table, class Calls>
constexpr Table table_of(decltype(Table::recvmsg) receive_message,
                         decltype(Table::sendmsg) send_message) {
  return {.size = sizeof(Table),
          .recv = Calls::receive_buffer,
          .recvv = Calls::receive_vector,
          .recvmsg = receive_message,
          .send = Calls::send_buffer,
          .sendv = Calls::send_vector,
          .sendmsg = send_message,
          .inject = Calls::inject,
          .senddata = Calls::send_with_data,
          .injectdata = Calls::inject_with_data};
}

}  // namespace

fi_ops_msg* message_ops() noexcept {
  static constinit auto table = table_of<fi_ops_msg, Calls<kMessage>>(
      [](fid_ep* endpoint, const fi_msg* message, std::uint64_t flags) {
        return object_of<Endpoint>(endpoint).receive(kMessage, with_no_tag(*message), flags);
      },
      [](fid_ep* endpoint, const fi_msg* message, std::uint64_t flags) {
        return send(endpoint, kMessage, with_no_tag(*message), flags);
      });
  return &table;
}

fi_ops_tagged* tagged_ops() noexcept {
  static constinit auto table = table_of<fi_ops_tagged, Calls<kTagged, std::uint64_t>>(
      [](fid_ep* endpoint, const fi_msg_tagged* message, std::uint64_t flags) {
        return object_of<Endpoint>(endpoint).receive(kTagged, *message, flags);
      },
      [](fid_ep* endpoint, const fi_msg_tagged* message, std::uint64_t flags) {
        return send(endpoint, kTagged, *message, flags);
      });
  return &table;
}

}  // namespace ndverbs::fabric::rxm
