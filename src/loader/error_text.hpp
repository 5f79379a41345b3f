#pragma once

namespace ndverbs::loader {

// Implements fi_strerror, for an FI_E* value of either sign.
const char* error_text(int error);

}  // namespace ndverbs::loader
