#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <system_error>

#include "support/process.hpp"

namespace ndverbs::test {
namespace {

std::vector<char*> c_strings(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) {
    pointers.push_back(text.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Process::Process(const std::vector<std::string>& arguments, const Environment& environment) {
  std::vector<std::string> command{"/proc/self/exe"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  std::vector<std::string> variables;  // The first definition of a name wins.
  for (const auto& [name, value] : environment) {
    variables.push_back(std::string(name).append("=").append(value));
  }
  for (char** inherited = environ; *inherited != nullptr; ++inherited) {
    variables.emplace_back(*inherited);
  }
  const std::vector<char*> argv = c_strings(command);
  const std::vector<char*> envp = c_strings(variables);

  const pid_t child = fork();
  if (child < 0) {
    throw std::system_error(errno, std::generic_category(), "fork");
  }
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // Even if the watchdog ends the parent.
    execve(argv[0], argv.data(), envp.data());
    _exit(EXIT_FAILURE);
  }
  id_ = child;
}

int Process::wait() {
  int status = 0;
  waitpid(static_cast<pid_t>(std::exchange(id_, 0)), &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

void Process::kill() {
  if (id_ != 0) {
    ::kill(static_cast<pid_t>(id_), SIGKILL);
    wait();
  }
}

void Process::freeze() const {
  ::kill(static_cast<pid_t>(id_), SIGSTOP);
  waitpid(static_cast<pid_t>(id_), nullptr, WUNTRACED);
}

void Process::thaw() const { ::kill(static_cast<pid_t>(id_), SIGCONT); }

std::uint32_t this_process_id() { return static_cast<std::uint32_t>(getpid()); }

void set_environment(const std::string& name, const std::string& value) {
  if (value.empty()) {
    unsetenv(name.c_str());
  } else {
    setenv(name.c_str(), value.c_str(), 1);
  }
}

}  // namespace ndverbs::test
