#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "os/environment.hpp"

namespace ndverbs::test {

using Environment = std::vector<std::pair<std::string, std::string>>;

// Another run of this program, with variables added to its environment. It never outlives this
// object.
class Process {
 public:
  Process(const std::vector<std::string>& arguments, const Environment& environment);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() { kill(); }

  // Returns the exit code, or a non-zero value if the process crashed.
  int wait();
  // Ends the process with no chance to clean up.
  void kill();
  // Stops every thread. The system keeps the process's sockets open.
  void freeze() const;
  void thaw() const;

 private:
  std::intptr_t id_ = 0;  // A process id or handle; 0 once reaped.
};

std::uint32_t this_process_id();
void set_environment(const std::string& name, const std::string& value);

// Sets a variable for as long as it lives. An empty value unsets it.
class ScopedVariable {
 public:
  ScopedVariable(std::string name, const std::string& value)
      : name_(std::move(name)), before_(os::environment_variable(name_.c_str()).value_or("")) {
    set_environment(name_, value);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { set_environment(name_, before_); }

 private:
  std::string name_;
  std::string before_;
};

}  // namespace ndverbs::test
