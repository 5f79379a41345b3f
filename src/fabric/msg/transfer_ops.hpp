// An endpoint's tables of data-transfer calls.
#pragma once

#include "fabric/entry.hpp"

namespace ndverbs::fabric {

fi_ops_msg* message_ops() noexcept;
fi_ops_rma* rma_ops() noexcept;
// The tables of an endpoint that is bound to a shared receive context, and of that context.
fi_ops_msg* send_only_ops() noexcept;
fi_ops_msg* shared_receive_ops() noexcept;

// Makes messages and RMA fail with `Code`. The other kinds of transfer are always unsupported.
template <int Code>
void fail_transfers(fid_ep& endpoint) noexcept {
  constexpr FailWith<Code> kNo;
  constexpr auto kNone = kUnsupported;
  constexpr FailWith<FI_EOPNOTSUPP> kInvalid;
  static constinit fi_ops_msg messages{
      sizeof messages, kNo, kNo, kNo, kNo, kNo, kNo, kNo, kNo, kNo};
  static constinit fi_ops_rma rma{sizeof rma, kNo, kNo, kNo, kNo, kNo, kNo, kNo, kNo, kNo};
  static constinit fi_ops_tagged tagged{sizeof tagged, kNone, kNone, kNone, kNone,
                                        kNone,         kNone, kNone, kNone, kNone};
  static constinit fi_ops_atomic atomics{sizeof atomics, kNone,    kNone,    kNone,   kNone,
                                         kNone,          kNone,    kNone,    kNone,   kNone,
                                         kNone,          kInvalid, kInvalid, kInvalid};
  static constinit fi_ops_collective collectives{sizeof collectives,
                                                 kNone,
                                                 kNone,
                                                 kNone,
                                                 kNone,
                                                 kNone,
                                                 kNone,
                                                 kNone,
                                                 kNone,
                                                 kNone,
                                                 kNone,
                                                 kNone};
  endpoint.msg = &messages;
  endpoint.rma = &rma;
  endpoint.tagged = &tagged;
  endpoint.atomic = &atomics;
  endpoint.collective = &collectives;
}

}  // namespace ndverbs::fabric
