#pragma once

namespace ndverbs::os {

bool errors_go_to_terminal() noexcept;

}  // namespace ndverbs::os
