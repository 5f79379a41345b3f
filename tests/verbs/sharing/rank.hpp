// A process with software RoCE that does what a case tells it. The case itself opens no adapter.
#pragma once

#include <gtest/gtest.h>

#include "support/process.hpp"
#include "support/tcp.hpp"

namespace ndverbs::test {

// The commands are in rank.cpp. Each has one line for an answer, which is "ok" if all went well.
class Rank {
 public:
  Rank();

  void tell(const std::string& command) const;
  std::string answer() const;
  std::string ask(const std::string& command) const;
  // Has the process return from its case, and gives its exit code.
  int exit();
  Process& process() { return *process_; }

 private:
  explicit Rank(const TcpSocket& rendezvous);

  std::unique_ptr<Process> process_;
  TcpSocket control_;
};

// `listener` already listens on `place`, which is a host and a port.
void connect(const Rank& caller, const Rank& listener, const std::string& place);
// Sends checked messages there and back on the two ranks' connection.
void expect_echoes(const Rank& driver, const Rank& echoer);

// In a rank's process this serves the commands, and never returns to the case.
struct SharedAddress : testing::Test {
  void SetUp() override;
};

}  // namespace ndverbs::test
