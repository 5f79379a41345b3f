#include "loader/log.hpp"

#include <rdma/fi_ext.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <ctime>
#include <utility>

#include "base/log.hpp"
#include "base/settings.hpp"
#include "loader/name_filter.hpp"
#include "loader/names.hpp"
#include "os/process.hpp"
#include "os/terminal.hpp"

namespace ndverbs::loader {
namespace {

using namespace std::chrono_literals;

struct LogSettings {
  // Levels count from 1 here, so that "off" enables none.
  std::optional<size_t> levels =
      base::choice_setting("FI_LOG_LEVEL", {"off", "warn", "trace", "info", "debug"});
  uint64_t interval_ms = base::time_setting("FI_LOG_INTERVAL", {0ms, 24h}).value_or(2s).count();
  NameFilter providers = NameFilter::from_environment("FI_LOG_PROV");
  NameFilter subsystems = NameFilter::from_environment("FI_LOG_SUBSYS");
};

const LogSettings& log_settings() {
  // Never destroyed: providers log while the process ends.
  static const auto* const settings = new LogSettings;
  return *settings;
}

thread_local bool quiet_thread = false;

// The program's own log, between fi_import_log and fi_close.
std::atomic<const fi_ops_log*> imported_log;

uint64_t filter_flags(const fi_provider& provider) {
  const NameFilter& filter = log_settings().providers;
  return filter.name_for(provider.name, alias_of(provider.name)) ? 0 : FI_LOG_PROV_FILTERED;
}

int close_import(fid*) {
  imported_log = nullptr;
  return 0;
}

int bind_import(fid*, fid* imported, uint64_t flags) {
  static fi_ops import_ops{.size = sizeof(fi_ops), .close = close_import};
  if (flags != 0 || imported->fclass != FI_CLASS_LOG) return -FI_EINVAL;
  const fi_ops_log* ops = reinterpret_cast<fid_logging*>(imported)->ops;
  if (ops->size < sizeof(fi_ops_log)) return -FI_EINVAL;
  imported->ops = &import_ops;
  imported_log = ops;
  return 0;
}

fi_log_level fabric_level(base::LogLevel level) {
  if (level == base::LogLevel::kWarn) return FI_LOG_WARN;
  return level == base::LogLevel::kInfo ? FI_LOG_INFO : FI_LOG_DEBUG;
}

bool core_log_enabled(base::LogLevel level) {
  return log_enabled(core_provider(), fabric_level(level), FI_LOG_CORE);
}

void write_core_log(base::LogLevel level, const char* line) {
  log_message(core_provider(), fabric_level(level), FI_LOG_CORE, "loader", 0,
              (std::string(line) + "\n").c_str());
}

}  // namespace

const fi_provider& core_provider() {
  static constexpr fi_provider kCore{.name = "core"};
  return kCore;
}

void start_log() {
  [[maybe_unused]] static const bool started = [] {
    log_settings();  // Read first, so that a warning about a bad log setting does not recurse.
    base::set_log_sink({core_log_enabled, write_core_log, "FI_LOG_LEVEL"});
    return true;
  }();
}

QuietLog::QuietLog(bool quiet) : before_(std::exchange(quiet_thread, quiet)) {}

QuietLog::~QuietLog() { quiet_thread = before_; }

bool log_enabled(const fi_provider& provider, fi_log_level level, fi_log_subsys subsystem) {
  if (const fi_ops_log* log = imported_log; log != nullptr && log->enabled != nullptr) {
    return log->enabled(&provider, level, subsystem, filter_flags(provider)) != 0;
  }
  return static_cast<size_t>(level) < log_settings().levels.value_or(quiet_thread ? 0 : 1) &&
         filter_flags(provider) == 0 &&
         log_settings().subsystems.allows(enum_name(FI_TYPE_LOG_SUBSYS, subsystem));
}

bool log_ready(const fi_provider& provider, fi_log_level level, fi_log_subsys subsystem,
               uint64_t& next_time) {
  if (const fi_ops_log* log = imported_log; log != nullptr && log->ready != nullptr) {
    return log->ready(&provider, level, subsystem, filter_flags(provider), &next_time) != 0;
  }
  if (!log_enabled(provider, level, subsystem)) return false;
  const uint64_t now =
      std::chrono::steady_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
  if (now < next_time) return false;
  next_time = now + log_settings().interval_ms;
  return true;
}

void log_message(const fi_provider& provider, fi_log_level level, fi_log_subsys subsystem,
                 const char* function, int line, const char* message) {
  if (const fi_ops_log* log = imported_log; log != nullptr && log->log != nullptr) {
    log->log(&provider, level, subsystem, function, line, message);
    return;
  }
  const std::string text =
      fmt::format("libfabric:{}:{}::{}:{}:{}():{}<{}> {}", os::process_id(), std::time(nullptr),
                  provider.name, enum_name(FI_TYPE_LOG_SUBSYS, subsystem), function, line,
                  enum_name(FI_TYPE_LOG_LEVEL, level), message);
  os::write_text(stderr, text);
}

int open_log(fid** object, void* context) {
  static fi_ops ops{.size = sizeof(fi_ops), .close = [](fid*) { return 0; }, .bind = bind_import};
  static fid log{.fclass = FI_CLASS_LOG, .ops = &ops};
  if (imported_log != nullptr) return -FI_EALREADY;
  log.context = context;
  *object = &log;
  return 0;
}

}  // namespace ndverbs::loader
