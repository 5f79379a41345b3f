#pragma once

namespace ndverbs::loader {

// fi_strerror. Takes an FI_E* value of either sign.
const char* error_text(int error);

}  // namespace ndverbs::loader
