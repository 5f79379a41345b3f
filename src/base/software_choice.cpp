#include "base/software_choice.hpp"

#include "base/settings.hpp"
#include "base/text.hpp"

namespace ndverbs::base {
namespace {

constexpr const char* kSoftwareSetting = "NDVERBS_SOFT";

}  // namespace

std::optional<SoftwareChoice> software_choice() {
  using enum SoftwareChoice;
  constexpr SoftwareChoice kMeanings[] = {kIwarp, kIwarp, kRoce, kRoce, kOff};
  const auto index = find_choice(text_setting(kSoftwareSetting).value_or(""),
                                 {"iwarp", "on", "roce", "rocev2", "off"});
  if (!index) return std::nullopt;
  return kMeanings[*index];
}

std::optional<SoftwareChoice> checked_software_choice() {
  const auto choice = software_choice();
  if (const auto text = text_setting(kSoftwareSetting); text && !choice) {
    warn_of_bad_value(kSoftwareSetting, *text, "iwarp, roce, rocev2, off");
  }
  return choice;
}

}  // namespace ndverbs::base
