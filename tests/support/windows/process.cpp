

#include <array>
#include <cstdlib>
#include <list>
#include <system_error>

#include "os/platform.hpp"
#include "support/process.hpp"

extern "C" LONG NTAPI NtSuspendProcess(HANDLE process);
extern "C" LONG NTAPI NtResumeProcess(HANDLE process);

namespace ndverbs::test {
namespace {

HANDLE as_handle(std::intptr_t id) { return reinterpret_cast<HANDLE>(id); }

// Windows ends a job's processes when its last handle closes, which is when this process ends.
HANDLE job_that_ends_with_this_process() {
  static HANDLE job = [] {
    HANDLE created = CreateJobObjectA(nullptr, nullptr);
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    SetInformationJobObject(created, JobObjectExtendedLimitInformation, &limits, sizeof limits);
    return created;
  }();
  return job;
}

}  // namespace

Process::Process(const std::vector<std::string>& arguments, const Environment& environment) {
  std::array<char, MAX_PATH> program{};
  GetModuleFileNameA(nullptr, program.data(), MAX_PATH);
  std::string command = "test";
  for (const std::string& argument : arguments) {
    command += " \"" + argument + "\"";
  }

  // The child inherits this process's variables, so they are changed for the length of the call.
  std::list<ScopedVariable> variables;
  for (const auto& [name, value] : environment) variables.emplace_back(name, value);
  STARTUPINFOA startup{};
  startup.cb = sizeof startup;
  PROCESS_INFORMATION child{};
  const bool started = CreateProcessA(program.data(), command.data(), nullptr, nullptr, FALSE, 0,
                                      nullptr, nullptr, &startup, &child) != 0;
  if (!started) {
    throw std::system_error(static_cast<int>(GetLastError()), std::system_category(),
                            "CreateProcess");
  }
  AssignProcessToJobObject(job_that_ends_with_this_process(), child.hProcess);
  CloseHandle(child.hThread);
  id_ = reinterpret_cast<std::intptr_t>(child.hProcess);
}

int Process::wait() {
  HANDLE process = as_handle(std::exchange(id_, 0));
  WaitForSingleObject(process, INFINITE);
  DWORD code = EXIT_FAILURE;
  GetExitCodeProcess(process, &code);
  CloseHandle(process);
  return static_cast<int>(code);
}

void Process::kill() {
  if (id_ != 0) {
    TerminateProcess(as_handle(id_), EXIT_FAILURE);
    wait();
  }
}

void Process::freeze() const { NtSuspendProcess(as_handle(id_)); }

void Process::thaw() const { NtResumeProcess(as_handle(id_)); }

std::uint32_t this_process_id() { return GetCurrentProcessId(); }

void set_environment(const std::string& name, const std::string& value) {
  _putenv_s(name.c_str(), value.c_str());
}

}  // namespace ndverbs::test
