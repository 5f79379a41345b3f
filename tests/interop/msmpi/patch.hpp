// Redirecting calls, to give an unmodified library what Wine lacks.
#pragma once

#include <string_view>

#include "os/platform.hpp"

namespace ndverbs::msmpi {

[[noreturn]] void give_up(std::string_view why);

// Stores a function's address in read-only memory, and returns the one that was there.
void* overwrite(void** slot, void* function);

// The entry of `module`'s import table for the function with this name.
void** import_slot(HMODULE module, std::string_view name);

template <class Function>
void replace_import(HMODULE module, std::string_view name, Function* function) {
  overwrite(import_slot(module, name), reinterpret_cast<void*>(function));
}

}  // namespace ndverbs::msmpi
