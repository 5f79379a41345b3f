#pragma once

namespace ndverbs::os {

// Whether the Linux kernel has an iWARP device: a card or a siw link. Always false on Windows.
bool kernel_has_iwarp_device() noexcept;

}  // namespace ndverbs::os
