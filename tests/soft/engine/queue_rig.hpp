// A queue pair with no adapter, for driving an engine by hand.
#pragma once

#include <gtest/gtest.h>

#include <deque>
#include <random>

#include "soft/data.hpp"
#include "soft/queues/work_queues.hpp"

namespace ndverbs::test {

inline constexpr soft::Rights kEveryRight =
    soft::kLocalRead | soft::kLocalWrite | soft::kRemoteRead | soft::kRemoteWrite;

struct Region {
  spi::Sge sge() { return sge(0, bytes.size()); }
  spi::Sge sge(std::size_t offset, std::size_t length) {
    return {bytes.data() + offset, static_cast<ULONG>(length), key};
  }
  std::uint64_t address(std::size_t offset = 0) const {
    return reinterpret_cast<std::uintptr_t>(bytes.data()) + offset;
  }

  Data bytes;
  std::uint32_t key = 0;
};

class QueueRig : private soft::CompletionRing::Observer, private soft::QueueDriver {
 public:
  static constexpr std::uint32_t kDepth = 256;

  QueueRig();

  Region& region(Data bytes, soft::Rights rights = kEveryRight);
  void post(const soft::SendRequest& request, std::vector<spi::Sge> buffers);
  // These post a new region.
  void send(std::uintptr_t number, Data bytes, ULONG flags = 0);
  Region& receive(std::uintptr_t number, std::size_t size);
  void write(std::uintptr_t number, Data bytes, std::uint64_t address, std::uint32_t key);
  Region& read(std::uintptr_t number, std::size_t size, std::uint64_t address, std::uint32_t key);

  Dones done();

  soft::AdapterState adapter_state{soft::KeyTable(std::mt19937(7))};
  soft::CompletionRing completions{4 * kDepth, *this};
  soft::ReceiveQueue receives{{kDepth, 4}};
  soft::WorkQueues queues{
      {adapter_state, {kDepth, 4, 64}, completions, receives, false, completions, nullptr}};
  int wakes = 0;
  HRESULT aborted = spi::kSuccess;

 private:
  void on_wake() override { ++wakes; }
  void on_overflow() override { ADD_FAILURE() << "overflow"; }
  void transmit() override {}
  void resume_receiving() override {}
  void abort(HRESULT cause) override { aborted = cause; }

  std::deque<Region> regions_;
};

}  // namespace ndverbs::test
