#include "os/folder.hpp"

#include <dirent.h>

#include <algorithm>
#include <memory>
#include <system_error>

namespace ndverbs::os {

std::vector<std::string> files_in(const std::string& folder, std::string& error) {
  std::vector<std::string> paths;
  const std::unique_ptr<DIR, int (*)(DIR*)> search(opendir(folder.c_str()), closedir);
  if (!search) {
    error = std::system_category().message(errno);
    return paths;
  }
  while (const dirent* entry = readdir(search.get())) paths.push_back(folder + "/" + entry->d_name);
  std::ranges::sort(paths);
  return paths;
}

}  // namespace ndverbs::os
