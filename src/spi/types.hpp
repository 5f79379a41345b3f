// NetworkDirect version 2's structures and flags.
#pragma once

#include "os/platform.hpp"

namespace ndverbs::spi {

inline constexpr ULONG kVersion1 = 0x1;
inline constexpr ULONG kVersion2 = 0x20000;

// ND2_ADAPTER_INFO
struct AdapterInfo {
  ULONG info_version;
  UINT16 vendor_id;
  UINT16 device_id;
  UINT64 adapter_id;
  SIZE_T max_registration_size;
  SIZE_T max_window_size;
  ULONG max_initiator_sge;
  ULONG max_receive_sge;
  ULONG max_read_sge;
  ULONG max_transfer_length;
  ULONG max_inline_data_size;
  ULONG max_inbound_read_limit;
  ULONG max_outbound_read_limit;
  ULONG max_receive_queue_depth;
  ULONG max_initiator_queue_depth;
  ULONG max_shared_receive_queue_depth;
  ULONG max_completion_queue_depth;
  ULONG inline_request_threshold;
  ULONG large_request_threshold;
  ULONG max_caller_data;
  ULONG max_callee_data;
  ULONG adapter_flags;
};

// ND2_REQUEST_TYPE
enum class RequestType : std::int32_t { kReceive, kSend, kBind, kInvalidate, kRead, kWrite };

// ND2_RESULT
struct Result {
  HRESULT status;
  ULONG bytes_transferred;  // Valid for receives only.
  void* queue_pair_context;
  void* request_context;
  RequestType request_type;
};

// ND2_SGE
struct Sge {
  void* buffer;
  ULONG length;
  UINT32 token;
};

static_assert(sizeof(AdapterInfo) == 96 && sizeof(Result) == 32 && sizeof(Sge) == 16);

inline constexpr ULONG kAdapterInOrderDma = 0x1;
inline constexpr ULONG kAdapterInterruptModeration = 0x4;
inline constexpr ULONG kAdapterMultiEngine = 0x8;
inline constexpr ULONG kAdapterCqResize = 0x100;
inline constexpr ULONG kAdapterLoopback = 0x10000;

inline constexpr ULONG kNotifyErrors = 0;
inline constexpr ULONG kNotifyAny = 1;
inline constexpr ULONG kNotifySolicited = 2;

inline constexpr ULONG kMrLocalWrite = 0x1;
inline constexpr ULONG kMrRemoteRead = 0x2;
inline constexpr ULONG kMrRemoteWrite = 0x5;  // Two bits: it contains kMrLocalWrite.
inline constexpr ULONG kMrReadSink = 0x8;
inline constexpr ULONG kMrDoNotSecureVm = 0x80000000;

inline constexpr ULONG kOpSilentSuccess = 0x1;
inline constexpr ULONG kOpReadFence = 0x2;
inline constexpr ULONG kOpSolicitEvent = 0x4;
inline constexpr ULONG kOpAllowRead = 0x8;
inline constexpr ULONG kOpAllowWrite = 0x10;
inline constexpr ULONG kOpInline = 0x20;

}  // namespace ndverbs::spi
