#pragma once

namespace ndverbs::os {

// Whether Linux has an iWARP card, or a siw link, of its own. Never so on Windows.
bool kernel_has_iwarp_device() noexcept;

}  // namespace ndverbs::os
