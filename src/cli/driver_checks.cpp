#include "cli/driver_checks.hpp"

#include "cli/nd_end.hpp"
#include "cli/protocol.hpp"

namespace ndverbs::cli {
namespace {

constexpr ULONG kShortMessage = 100;

void post_receives(NdEnd& end, std::size_t count) {
  for (std::size_t slot = 0; slot < count; ++slot)
    core::check(end.post_receive(slot), "post a receive");
}

std::string try_order(NdPair& pair) {
  // Long messages go ahead of short ones, which a driver could finish sooner.
  const auto size_of = [](std::size_t slot) { return NdMemory::kSlotBytes >> slot; };
  post_receives(pair.server, NdMemory::kSlots);
  for (std::size_t slot = 0; slot < NdMemory::kSlots; ++slot)
    pair.client.post_send(slot, size_of(slot));
  for (std::size_t slot = 0; slot < NdMemory::kSlots; ++slot) {
    pair.client.expect(slot);
    pair.server.expect_message(slot, size_of(slot));
  }
  return fmt::format("{} messages completed whole and in order at both ends", NdMemory::kSlots);
}

std::string try_notify(NdPair& pair) {
  spi::IND2CompletionQueue& queue = *pair.server.completions;
  const auto notify = [&](OVERLAPPED* request) { return queue.Notify(spi::kNotifyAny, request); };
  NdCall first(queue, notify);
  NdCall second(queue, notify);
  post_receives(pair.server, 1);
  pair.client.post_send(0, kShortMessage);
  first.must("finish the first Notify");
  second.must("finish the second Notify");
  return "one message finished two requests";
}

std::string try_flush(NdPair& pair) {
  post_receives(pair.client, NdMemory::kSlots);
  pair.client.disconnect();
  for (std::size_t slot = 0; slot < NdMemory::kSlots; ++slot)
    pair.client.expect(slot, spi::kCanceled);
  return fmt::format("{} receives were cancelled in order", NdMemory::kSlots);
}

std::string try_post_after_flush(NdPair& pair) {
  pair.client.disconnect();
  post_receives(pair.client, 1);
  pair.client.queue_pair->Flush();
  pair.client.expect(0, spi::kCanceled);
  return "a receive was taken, and cancelled";
}

std::string try_disconnect(NdPair& pair) {
  spi::IND2Connector& connector = *pair.client.connector;
  pair.client.is_connected = false;
  NdCall closing(connector, [&](OVERLAPPED* request) { return connector.Disconnect(request); });
  connector.CancelOverlappedRequests();
  const HRESULT status = closing.wait();
  if (status == spi::kPending) core::fail(ETIMEDOUT, "it was still pending after the cancel");
  return "it finished with " + spi::status_text(status);
}

std::string try_complete_connect(NdPair& pair) {
  const std::chrono::duration<double, std::milli> time = pair.complete_connect_time;
  std::string seen = fmt::format("it returned after {:.2f} ms", time.count());
  if (time.count() > 50) core::fail(ETIMEDOUT, "{}", seen);
  return seen;
}

std::string try_inline(NdPair& pair, ULONG size) {
  post_receives(pair.server, 1);
  Bytes unregistered(size);
  fill_pattern(unregistered, 0);
  const spi::Sge sge{unregistered.data(), size, 0};
  core::check(pair.client.queue_pair->Send(nullptr, &sge, 1, spi::kOpInline), "send inline");
  std::ranges::fill(unregistered, 0);
  pair.server.expect_message(0, size);
  return fmt::format("{} bytes arrived whole", size);
}

std::string try_immediates(NdPair& pair) {
  constexpr UINT32 kImmediate = 0x01020304;
  post_receives(pair.server, 1);
  fill_pattern(pair.client.memory.slot(0), 0);
  const spi::Sge sge = pair.client.memory.sge(0, kShortMessage);
  core::check(static_cast<spi::IND2ManaQueuePair&>(*pair.client.queue_pair)
                  .SendWithImmediate(nullptr, &sge, 1, 0, kImmediate),
              "send with immediate data");
  const UINT32 arrived = pair.server.expect_message(0, kShortMessage).immediate;
  if (arrived != kImmediate) core::fail(EIO, "{:#010x} arrived as {:#010x}", kImmediate, arrived);
  return "a Send's 4 bytes arrived whole";
}

}  // namespace

void check_driver(const AdapterReport& report, const os::SocketAddress& address,
                  Findings& findings) {
  using enum Verdict;
  const auto adapter = core::Adapter::open(report.devices.front());
  const bool registers = findings.attempt("registration", kFail, [&] {
    const NdMemory memory(*adapter);
    return "8 KiB were registered";
  });
  if (!registers) return;
  // Each check has a connection of its own, since a failure may end it.
  bool connects = true;
  const auto check = [&](const char* name, Verdict if_wrong, auto step, NdOptions options = {}) {
    if (!connects) return;
    findings.attempt(name, if_wrong, [&] {
      // If a plain connection fails, each later one would only take as long to fail.
      connects = options.inline_size != 0 || options.shares_receives;
      NdPair pair(*adapter, address, options);
      connects = true;
      return step(pair);
    });
  };
  check("order", kFail, try_order);
  check("notify", kFail, try_notify);
  check("flush", kFail, try_flush);
  check("post_after_flush", kWarn, try_post_after_flush);
  check("disconnect", kWarn, try_disconnect);
  check("complete_connect", kWarn, try_complete_connect);
  const auto inline_size = static_cast<ULONG>(std::min<std::size_t>(
      report.largest ? report.largest->inline_size : 0, NdMemory::kSlotBytes));
  if (inline_size != 0) {
    check("inline", kFail, [&](NdPair& pair) { return try_inline(pair, inline_size); },
          {.inline_size = inline_size});
  }
  if (report.info.max_shared_receive_queue_depth != 0)
    check("shared_receives", kFail, try_order, {.shares_receives = true});
  if (report.traits.has_immediates) check("immediates", kFail, try_immediates);
  if (report.traits.has_verbs_queue_pairs) check_verbs_queue_pairs(*adapter, address, findings);
}

}  // namespace ndverbs::cli
