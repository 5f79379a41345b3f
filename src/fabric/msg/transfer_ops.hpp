// An endpoint's tables of data-transfer calls.
#pragma once

#include "fabric/fail_transfers.hpp"

namespace ndverbs::fabric {

fi_ops_msg* message_ops() noexcept;
fi_ops_rma* rma_ops() noexcept;
// The tables of an endpoint that is bound to a shared receive context, and of that context.
fi_ops_msg* send_only_ops() noexcept;
fi_ops_msg* shared_receive_ops() noexcept;

}  // namespace ndverbs::fabric
