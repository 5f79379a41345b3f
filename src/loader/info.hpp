// Allocation of fi_info. Every block comes from the program's heap, since programs free and replace
// the strings and addresses in one.
#pragma once

#include <rdma/fabric.h>

#include <memory>
#include <string_view>

namespace ndverbs::loader {

bool allocated_here(const fi_info* info) noexcept;

// Frees a whole list. Entries that the next library allocated are handed back to it.
void free_info(fi_info* list) noexcept;

struct InfoDeleter {
  void operator()(fi_info* list) const noexcept { free_info(list); }
};
using InfoPtr = std::unique_ptr<fi_info, InfoDeleter>;

// These three throw std::bad_alloc.
InfoPtr allocate_info();
InfoPtr copy_info(const fi_info& source);  // Copies one entry, not the list.
void set_provider_name(fi_info& info, std::string_view name);

}  // namespace ndverbs::loader
