#pragma once

#include "fabric/entry.hpp"

namespace ndverbs::fabric {

// Makes messages and RMA fail with `Code`. The other kinds of transfer fail with `OtherCode`.
template <int Code, int OtherCode = FI_ENOSYS>
void fail_transfers(fid_ep& endpoint) noexcept {
  constexpr FailWith<Code> kNo;
  constexpr FailWith<OtherCode> kNone;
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
