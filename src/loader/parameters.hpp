// The settings that providers declare, which are environment variables named FI_<PROVIDER>_<NAME>.
#pragma once

#include <rdma/fabric.h>
#include <rdma/providers/fi_prov.h>

#include <string_view>

namespace ndverbs::loader {

// While a provider answers under another name on this thread, the variables of that name stand in
// for those of its own that are unset: FI_VERBS_TX_SIZE for FI_NDVERBS_TX_SIZE.
class AnsweringAs {
 public:
  explicit AnsweringAs(std::string_view name);
  AnsweringAs(const AnsweringAs&) = delete;
  AnsweringAs& operator=(const AnsweringAs&) = delete;
  ~AnsweringAs();

 private:
  std::string_view before_;
};

void define_parameter(const fi_provider& provider, std::string_view name, fi_param_type type,
                      std::string_view help);

// Returns -FI_ENOENT if it was never defined, -FI_ENODATA if it is unset, and -FI_EINVAL, with a
// warning, if it is not of its type. A string stays valid until the process ends.
int read_parameter(const fi_provider& provider, std::string_view name, void* value);

// Returns our parameters and the next library's, in an array that ends with a null name. The
// strings stay valid until the process ends.
fi_param* list_parameters(int& count);
void free_parameters(fi_param* list) noexcept;

}  // namespace ndverbs::loader
