#pragma once

#include <stdexcept>

#include "os/windows/imports.hpp"

namespace ndverbs::test {

// While it lives, this program's calls of a system function go to a stand-in.
template <class Function>
class ReplacedImport {
 public:
  ReplacedImport(const char* name, Function* stand_in) : name_(name) {
    if (!os::redirect_import(GetModuleHandleW(nullptr), name, stand_in, real_)) {
      throw std::runtime_error(std::string("the program does not import ") + name);
    }
  }
  ReplacedImport(const ReplacedImport&) = delete;
  ReplacedImport& operator=(const ReplacedImport&) = delete;
  ~ReplacedImport() {
    Function* stand_in = nullptr;
    os::redirect_import(GetModuleHandleW(nullptr), name_, real_, stand_in);
  }

 private:
  const char* name_;
  Function* real_ = nullptr;
};

}  // namespace ndverbs::test
