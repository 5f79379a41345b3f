// The log that providers write to, with libfabric's settings and layout.
#pragma once

#include <rdma/fabric.h>
#include <rdma/providers/fi_log.h>

namespace ndverbs::loader {

// Returns the provider that stands for the library itself, in log lines and settings.
const fi_provider& core_provider();

// Reads the settings and makes this the log of base::warn too. Safe to repeat.
void start_log();

// Keeps this thread's default warnings out of the log. FI_LOG_LEVEL, if set, still decides.
class QuietLog {
 public:
  explicit QuietLog(bool quiet);
  ~QuietLog();
  QuietLog(const QuietLog&) = delete;
  QuietLog& operator=(const QuietLog&) = delete;

 private:
  bool before_;
};

bool log_enabled(const fi_provider& provider, fi_log_level level, fi_log_subsys subsystem);

// Works like log_enabled, but is true at most once in FI_LOG_INTERVAL for each `next_time`.
bool log_ready(const fi_provider& provider, fi_log_level level, fi_log_subsys subsystem,
               uint64_t& next_time);

void log_message(const fi_provider& provider, fi_log_level level, fi_log_subsys subsystem,
                 const char* function, int line, const char* message);

// Implements fi_open("logging"), whose object fi_import_log uses to hand us the program's own log.
int open_log(fid** object, void* context);

}  // namespace ndverbs::loader
