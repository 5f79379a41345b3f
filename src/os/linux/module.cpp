#include "os/module.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <cstdlib>

namespace ndverbs::os {
namespace {

std::string find_own_module() {
  Dl_info info{};
  link_map* map = nullptr;
  dladdr1(reinterpret_cast<void*>(&find_own_module), &info, reinterpret_cast<void**>(&map),
          RTLD_DL_LINKMAP);
  const char* name = *map->l_name == '\0' ? "/proc/self/exe" : map->l_name;
  const std::unique_ptr<char, void (*)(void*)> full(realpath(name, nullptr), std::free);
  return full ? full.get() : name;
}

}  // namespace

Module Module::load(const std::string& path, std::string& error, Search /*search*/) {
  const std::string file = path.find('/') == std::string::npos ? "./" + path : path;
  Module module;
  module.handle_.reset(dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL));
  if (!module) error = dlerror();
  return module;
}

Module Module::containing(const void* address) noexcept {
  Module module;
  if (Dl_info info{}; dladdr(address, &info) != 0) {
    module.handle_.reset(dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD));
  }
  return module;
}

void Module::Unload::operator()(void* handle) const noexcept { dlclose(handle); }

void* Module::find_address(const char* name) const noexcept { return dlsym(handle_.get(), name); }

std::string own_module_path() { return find_own_module(); }

std::string own_module_folder() {
  const std::string path = own_module_path();
  return path.substr(0, path.rfind('/'));
}

std::string packaged_library_path(std::string_view name) {
  const std::string folder = own_module_folder();
  const std::string file = std::string("lib").append(name).append(".so");
  // This code may be in lib/libfabric/, in bin/, or beside the library.
  for (const char* step : {"/../", "/../lib/"}) {
    std::string path = folder;
    if (access(path.append(step).append(file).c_str(), F_OK) == 0) return path;
  }
  return folder + "/" + file;
}

}  // namespace ndverbs::os
