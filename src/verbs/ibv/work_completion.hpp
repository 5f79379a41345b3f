// Converts a core::Completion to an ibv_wc.
#pragma once

#include "core/queue/work_request.hpp"
#include "verbs/entry.hpp"

namespace ndverbs::verbs {

// ND's documents and drivers differ. Unless the adapter `reports_remote_errors`, it may give one
// status for a bad key at either end, and for a read or write a bad remote key is the likelier.
NDVERBS_INLINE ibv_wc_status completion_status(HRESULT status, core::Operation operation,
                                               bool reports_remote_errors) noexcept {
  const bool remote = operation == core::Operation::kRead || operation == core::Operation::kWrite ||
                      operation == core::Operation::kCompareSwap ||
                      operation == core::Operation::kFetchAdd;
  switch (status) {
    case spi::kSuccess: return IBV_WC_SUCCESS;
    case spi::kCanceled: return IBV_WC_WR_FLUSH_ERR;
    case spi::kBufferOverflow:
    case spi::kDataOverrun: return IBV_WC_LOC_LEN_ERR;
    case spi::kAccessViolation:
      return remote && !reports_remote_errors ? IBV_WC_REM_ACCESS_ERR : IBV_WC_LOC_PROT_ERR;
    case spi::kRemoteError: return remote ? IBV_WC_REM_ACCESS_ERR : IBV_WC_REM_OP_ERR;
    case spi::kDataError: return IBV_WC_REM_INV_REQ_ERR;
    case spi::kRequestAborted: return IBV_WC_REM_ABORT_ERR;
    case spi::kIoTimeout: return IBV_WC_RETRY_EXC_ERR;
    case spi::kRnrRetryExceeded: return IBV_WC_RNR_RETRY_EXC_ERR;
    case spi::kInvalidDeviceRequest: return IBV_WC_LOC_QP_OP_ERR;
    case spi::kDeviceRemoved: return IBV_WC_FATAL_ERR;
    default: return IBV_WC_GENERAL_ERR;
  }
}

inline constexpr core::ByOperation<ibv_wc_opcode> kOpcodes([](core::Operation operation) {
  switch (operation) {
    case core::Operation::kSend:
    case core::Operation::kSendWithImmediate: return IBV_WC_SEND;
    case core::Operation::kWrite:
    case core::Operation::kWriteWithImmediate: return IBV_WC_RDMA_WRITE;
    case core::Operation::kRead: return IBV_WC_RDMA_READ;
    case core::Operation::kCompareSwap: return IBV_WC_COMP_SWAP;
    case core::Operation::kFetchAdd: return IBV_WC_FETCH_ADD;
    case core::Operation::kWriteWithImmediateArrived: return IBV_WC_RECV_RDMA_WITH_IMM;
    case core::Operation::kReceive:
    case core::Operation::kReceiveWithImmediate:
    case core::Operation::kCount: break;
  }
  return IBV_WC_RECV;
});

// The fields that only datagrams have are left alone in other completions.
NDVERBS_INLINE void fill_entry(ibv_wc& entry, const core::Completion& completion,
                               bool reports_remote_errors) noexcept {
  entry.wr_id = reinterpret_cast<std::uintptr_t>(completion.context);
  entry.status = completion_status(completion.status, completion.operation, reports_remote_errors);
  entry.opcode = kOpcodes[completion.operation];
  entry.vendor_err = completion.status;
  entry.byte_len = completion.length;
  entry.qp_num = completion.queue_pair;
  entry.wc_flags = 0;
  if (core::delivers_immediate(completion.operation)) {
    entry.imm_data = htonl(completion.immediate);
    entry.wc_flags = IBV_WC_WITH_IMM;
  }
  if (completion.is_datagram) {
    entry.wc_flags |= IBV_WC_GRH;
    entry.src_qp = completion.source_qpn;
    entry.pkey_index = entry.slid = entry.sl = entry.dlid_path_bits = 0;
  }
}

}  // namespace ndverbs::verbs
