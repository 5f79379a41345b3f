// The next library: the libfabric that ours replaced, which gets every call that is not for
// ndverbs.
#pragma once

#include <rdma/fabric.h>
#include <rdma/providers/fi_log.h>

#include <string>

namespace ndverbs::loader {

struct NextLibrary {
  decltype(&fi_version) version;
  decltype(&fi_getinfo) getinfo;
  decltype(&fi_dupinfo) dupinfo;
  decltype(&fi_freeinfo) freeinfo;
  decltype(&fi_fabric) fabric;
  decltype(&fi_tostr) tostr;
  decltype(&fi_getparams) getparams;
  decltype(&fi_freeparams) freeparams;
  // The entries below may be null. They came with libfabric 1.15, and the last with 2.0.
  decltype(&fi_tostr_r) tostr_r;
  decltype(&fi_open) open;
  decltype(&fi_log) log;
  decltype(&fi_log_enabled) log_enabled;
  decltype(&fi_log_ready) log_ready;
  decltype(&fi_param_define) param_define;
  decltype(&fi_param_get) param_get;
  int (*fabric2)(fi_info*, fid_fabric**, uint64_t, void*);
};

// fi_open answers this name with -FI_EALREADY, which is how we recognise a copy of ourselves.
inline constexpr const char* kIdentityProbe = "ndverbs_loader";

// Returns null if there is no next library, or it cannot be used.
const NextLibrary* next_library() noexcept;

// Returns why the next library cannot be used. Empty if it can, or if there is none.
const std::string& next_library_error() noexcept;

enum class Caller { kProgram, kOurPlugin, kNextLibrary };

// Tells who made the call that returns to `address`. The next library's plug-ins count as that
// library: they import libfabric.dll by name, and so reach us. Without a next library the answer is
// always kProgram.
Caller caller_at(const void* address) noexcept;

// Call this before fi_prov_ini, so that caller_at knows our provider from its first call.
void note_our_provider(fi_provider* (*entry)()) noexcept;

}  // namespace ndverbs::loader
