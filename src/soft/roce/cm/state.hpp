// The manager's insides. An event may call back into the manager, so each function raises its event
// last, and touches the entry no more.
#pragma once

#include "soft/roce/cm/table.hpp"

namespace ndverbs::soft::roce {

struct ConnectionManager::State {
  State(Host& owner, Duration longest_wait, std::function<std::uint32_t()> source);

  // manager.cpp
  Id unused_id();
  cm::Message message_for(const cm::Entry& entry, cm::Kind kind) const noexcept;
  void send(cm::Entry& entry, const cm::Message& message, ConstBytes data = {}) noexcept;
  void await_answer(cm::Entry& entry, cm::Phase phase, Time now) noexcept;
  void stop_timer(cm::Entry& entry, cm::Phase phase) noexcept;
  void send_rej(cm::Entry& entry, cm::Reason reason, ConstBytes data = {}) noexcept;
  void establish(cm::Entry& entry) noexcept;
  void close(cm::Entry& entry, HRESULT cause, ConnParams rejection = {}) noexcept;
  void finish_disconnect(cm::Entry& entry, Time now) noexcept;
  void on_due(cm::Entry& entry, Time now) noexcept;

  // receive.cpp
  bool receive(const Path& hosts, cm::Message& message, Time now);
  void reply_without_state(const Path& hosts, const cm::Message& message,
                           cm::Reason reason) noexcept;
  void on_req(const Path& hosts, cm::Message& request, Time now);
  void on_duplicate(const cm::Entry& entry, cm::Subject subject) noexcept;
  void on_rep(cm::Entry& entry, cm::Message& reply) noexcept;
  void on_rej(cm::Entry& entry, cm::Message& rejection, Time now) noexcept;
  bool on_dreq(cm::Entry& entry, const cm::Message& request, Time now) noexcept;

  Host& host;
  Duration timeout;
  std::function<std::uint32_t()> random;
  std::uint64_t guid;
  cm::Table table;
  std::size_t closing_connections = 0;
};

}  // namespace ndverbs::soft::roce
