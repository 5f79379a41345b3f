#include "loader/parameters.hpp"

#include <algorithm>
#include <climits>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/log.hpp"
#include "base/settings.hpp"
#include "base/text.hpp"
#include "loader/log.hpp"
#include "loader/next.hpp"
#include "os/mutex.hpp"

namespace ndverbs::loader {
namespace {

thread_local std::string_view name_in_use;

std::string variable_name(const fi_provider& provider, std::string_view name) {
  return base::in_capitals(&provider == &core_provider()
                               ? fmt::format("FI_{}", name)
                               : fmt::format("FI_{}_{}", provider.name, name));
}

class ParameterTable {
 public:
  void define(std::string variable, fi_param_type type, std::string help) {
    const os::Guard guard(mutex_);
    const char* name = keep(std::move(variable));
    if (std::ranges::find(parameters_, name, &fi_param::name) != parameters_.end()) return;
    parameters_.push_back({name, type, keep(std::move(help)), nullptr});
  }

  // Returns the parameter with its current value.
  std::optional<fi_param> find(std::string_view variable) {
    const os::Guard guard(mutex_);
    for (const fi_param& parameter : parameters_) {
      if (parameter.name == variable) return with_value(parameter);
    }
    return std::nullopt;
  }

  // Returns `parameter` with the name and value of another environment variable.
  fi_param renamed(fi_param parameter, std::string variable) {
    const os::Guard guard(mutex_);
    parameter.name = keep(std::move(variable));
    return with_value(parameter);
  }

  std::vector<fi_param> all() {
    const os::Guard guard(mutex_);
    std::vector<fi_param> list = parameters_;
    for (fi_param& parameter : list) parameter = with_value(parameter);
    return list;
  }

 private:
  const char* keep(std::string text) { return texts_.insert(std::move(text)).first->c_str(); }

  fi_param with_value(fi_param parameter) {
    if (auto value = base::text_setting(parameter.name)) parameter.value = keep(*value);
    return parameter;
  }

  os::Mutex mutex_;
  std::set<std::string> texts_;
  std::vector<fi_param> parameters_{
      {"FI_PROVIDER", FI_PARAM_STRING, "Providers to use, as a,b, or to leave out, as ^a,b"},
      {"FI_PROVIDER_PATH", FI_PARAM_STRING, "More folders to load providers from"},
      {"FI_LOG_LEVEL", FI_PARAM_STRING, "off, warn, trace, info or debug (default: warn)"},
      {"FI_LOG_PROV", FI_PARAM_STRING, "Providers that log (default: all)"},
      {"FI_LOG_SUBSYS", FI_PARAM_STRING, "Subsystems that log (default: all)"},
      {"FI_LOG_INTERVAL", FI_PARAM_INT, "Milliseconds between repeated lines (default: 2000)"},
  };
};

ParameterTable& parameter_table() {
  // The table is never destroyed, since callers keep its strings.
  static auto* const table = new ParameterTable;
  return *table;
}

std::optional<int> checked_int(const fi_param& parameter) {
  const std::string_view text = base::trimmed(parameter.value);
  const bool negative = text.starts_with('-');
  const auto magnitude = base::parse_size(text.substr(negative ? 1 : 0));
  if (magnitude && *magnitude <= INT_MAX) return static_cast<int>(*magnitude) * (negative ? -1 : 1);
  base::warn_of_bad_value(parameter.name, parameter.value,
                          fmt::format("a whole number from -{0} to {0}", INT_MAX));
  return std::nullopt;
}

template <class Stored, class Parsed>
int store_parsed(const std::optional<Parsed>& parsed, void* value) {
  if (!parsed) return -FI_EINVAL;
  *static_cast<Stored*>(value) = *parsed;
  return 0;
}

}  // namespace

AnsweringAs::AnsweringAs(std::string_view name) : before_(std::exchange(name_in_use, name)) {}

AnsweringAs::~AnsweringAs() { name_in_use = before_; }

void define_parameter(const fi_provider& provider, std::string_view name, fi_param_type type,
                      std::string_view help) {
  parameter_table().define(variable_name(provider, name), type,
                           fmt::format("{}: {}", provider.name, help));
}

int read_parameter(const fi_provider& provider, std::string_view name, void* value) {
  auto parameter = parameter_table().find(variable_name(provider, name));
  if (!parameter) return -FI_ENOENT;
  if (parameter->value == nullptr && !name_in_use.empty()) {
    parameter = parameter_table().renamed(
        *parameter, base::in_capitals(fmt::format("FI_{}_{}", name_in_use, name)));
  }
  if (parameter->value == nullptr) return -FI_ENODATA;
  switch (parameter->type) {
    case FI_PARAM_STRING: *static_cast<const char**>(value) = parameter->value; return 0;
    case FI_PARAM_INT: return store_parsed<int>(checked_int(*parameter), value);
    case FI_PARAM_BOOL: return store_parsed<int>(base::switch_setting(parameter->name), value);
    case FI_PARAM_SIZE_T:
      return store_parsed<size_t>(
          base::checked_size(parameter->name, parameter->value, {0, SIZE_MAX}), value);
  }
  return -FI_EINVAL;
}

fi_param* list_parameters(int& count) {
  fi_param* theirs = nullptr;
  int their_count = 0;
  if (const NextLibrary* next = next_library();
      next != nullptr && next->getparams(&theirs, &their_count) == 0) {
    const std::unique_ptr<fi_param, decltype(next->freeparams)> owner(theirs, next->freeparams);
    for (const fi_param& parameter : std::span(theirs, their_count)) {
      parameter_table().define(parameter.name, parameter.type, parameter.help_string);
    }
  }
  const std::vector<fi_param> parameters = parameter_table().all();
  auto list = std::make_unique<fi_param[]>(parameters.size() + 1);
  std::ranges::copy(parameters, list.get());
  count = static_cast<int>(parameters.size());
  return list.release();
}

void free_parameters(fi_param* list) noexcept { delete[] list; }

}  // namespace ndverbs::loader
