#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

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

 private:
  std::intptr_t id_ = 0;  // A process id or handle; 0 once reaped.
};

std::uint32_t this_process_id();
void set_environment(const std::string& name, const std::string& value);

}  // namespace ndverbs::test
