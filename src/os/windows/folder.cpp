#include "os/folder.hpp"

#include <algorithm>
#include <memory>

#include "os/windows/error_text.hpp"
#include "os/windows/text.hpp"

namespace ndverbs::os {

std::vector<std::string> files_in(const std::string& folder, std::string& error) {
  std::vector<std::string> paths;
  WIN32_FIND_DATAW entry{};
  HANDLE opened = FindFirstFileW(to_wide(folder + "\\*").c_str(), &entry);
  if (opened == INVALID_HANDLE_VALUE) {
    error = error_text(GetLastError());
    return paths;
  }
  const std::unique_ptr<void, decltype(&FindClose)> search(opened, FindClose);
  do {
    paths.push_back(folder + "\\" + to_utf8(entry.cFileName));
  } while (FindNextFileW(opened, &entry));
  std::ranges::sort(paths);
  return paths;
}

}  // namespace ndverbs::os
