#include <array>
#include <span>

#include "loader/names.hpp"

namespace ndverbs::loader {
namespace {

// Each list is in the order of its enumeration, which counts from zero.
// clang-format off
constexpr std::array kEndpointTypes{
    "FI_EP_UNSPEC", "FI_EP_MSG", "FI_EP_DGRAM", "FI_EP_RDM", "FI_EP_SOCK_STREAM",
    "FI_EP_SOCK_DGRAM"};
constexpr std::array kAddressFormats{
    "FI_FORMAT_UNSPEC", "FI_SOCKADDR", "FI_SOCKADDR_IN", "FI_SOCKADDR_IN6", "FI_SOCKADDR_IB",
    "FI_ADDR_PSMX", "FI_ADDR_GNI", "FI_ADDR_BGQ", "FI_ADDR_MLX", "FI_ADDR_STR", "FI_ADDR_PSMX2",
    "FI_ADDR_IB_UD", "FI_ADDR_EFA", "FI_ADDR_PSMX3", "FI_ADDR_OPX", "FI_ADDR_CXI", "FI_ADDR_UCX",
    "FI_SOCKADDR_IP"};
constexpr std::array kThreadingModels{
    "FI_THREAD_UNSPEC", "FI_THREAD_SAFE", "FI_THREAD_FID", "FI_THREAD_DOMAIN",
    "FI_THREAD_COMPLETION", "FI_THREAD_ENDPOINT"};
constexpr std::array kProgressModels{
    "FI_PROGRESS_UNSPEC", "FI_PROGRESS_AUTO", "FI_PROGRESS_MANUAL", "FI_PROGRESS_CONTROL_UNIFIED"};
constexpr std::array kProtocols{
    "FI_PROTO_UNSPEC", "FI_PROTO_RDMA_CM_IB_RC", "FI_PROTO_IWARP", "FI_PROTO_IB_UD",
    "FI_PROTO_PSMX", "FI_PROTO_UDP", "FI_PROTO_SOCK_TCP", "FI_PROTO_MXM", "FI_PROTO_IWARP_RDM",
    "FI_PROTO_IB_RDM", "FI_PROTO_GNI", "FI_PROTO_RXM", "FI_PROTO_RXD", "FI_PROTO_MLX",
    "FI_PROTO_NETWORKDIRECT", "FI_PROTO_PSMX2", "FI_PROTO_SHM", "FI_PROTO_MRAIL",
    "FI_PROTO_RSTREAM", "FI_PROTO_RDMA_CM_IB_XRC", "FI_PROTO_EFA", "FI_PROTO_PSMX3",
    "FI_PROTO_RXM_TCP", "FI_PROTO_OPX", "FI_PROTO_CXI", "FI_PROTO_XNET", "FI_PROTO_COLL",
    "FI_PROTO_UCX", "FI_PROTO_SM2", "FI_PROTO_CXI_RNR", "FI_PROTO_LPP", "FI_PROTO_LNX"};
constexpr std::array kAddressVectorTypes{"FI_AV_UNSPEC", "FI_AV_MAP", "FI_AV_TABLE"};
constexpr std::array kAtomicTypes{
    "FI_INT8", "FI_UINT8", "FI_INT16", "FI_UINT16", "FI_INT32", "FI_UINT32", "FI_INT64",
    "FI_UINT64", "FI_FLOAT", "FI_DOUBLE", "FI_FLOAT_COMPLEX", "FI_DOUBLE_COMPLEX",
    "FI_LONG_DOUBLE", "FI_LONG_DOUBLE_COMPLEX", "FI_INT128", "FI_UINT128"};
constexpr std::array kAtomicOperations{
    "FI_MIN", "FI_MAX", "FI_SUM", "FI_PROD", "FI_LOR", "FI_LAND", "FI_BOR", "FI_BAND", "FI_LXOR",
    "FI_BXOR", "FI_ATOMIC_READ", "FI_ATOMIC_WRITE", "FI_CSWAP", "FI_CSWAP_NE", "FI_CSWAP_LE",
    "FI_CSWAP_LT", "FI_CSWAP_GE", "FI_CSWAP_GT", "FI_MSWAP"};
constexpr std::array kEvents{
    "FI_NOTIFY", "FI_CONNREQ", "FI_CONNECTED", "FI_SHUTDOWN", "FI_MR_COMPLETE", "FI_AV_COMPLETE",
    "FI_JOIN_COMPLETE"};
constexpr std::array kDeferredOperations{
    "FI_OP_RECV", "FI_OP_SEND", "FI_OP_TRECV", "FI_OP_TSEND", "FI_OP_READ", "FI_OP_WRITE",
    "FI_OP_ATOMIC", "FI_OP_FETCH_ATOMIC", "FI_OP_COMPARE_ATOMIC", "FI_OP_CNTR_SET",
    "FI_OP_CNTR_ADD"};
constexpr std::array kClasses{
    "FI_CLASS_UNSPEC", "FI_CLASS_FABRIC", "FI_CLASS_DOMAIN", "FI_CLASS_EP", "FI_CLASS_SEP",
    "FI_CLASS_RX_CTX", "FI_CLASS_SRX_CTX", "FI_CLASS_TX_CTX", "FI_CLASS_STX_CTX", "FI_CLASS_PEP",
    "FI_CLASS_INTERFACE", "FI_CLASS_AV", "FI_CLASS_MR", "FI_CLASS_EQ", "FI_CLASS_CQ",
    "FI_CLASS_CNTR", "FI_CLASS_WAIT", "FI_CLASS_POLL", "FI_CLASS_CONNREQ", "FI_CLASS_MC",
    "FI_CLASS_NIC"};
constexpr std::array kCollectives{
    "FI_BARRIER", "FI_BROADCAST", "FI_ALLTOALL", "FI_ALLREDUCE", "FI_ALLGATHER",
    "FI_REDUCE_SCATTER", "FI_REDUCE", "FI_SCATTER", "FI_GATHER"};
constexpr std::array kMemoryKinds{
    "FI_HMEM_SYSTEM", "FI_HMEM_CUDA", "FI_HMEM_ROCR", "FI_HMEM_ZE", "FI_HMEM_NEURON",
    "FI_HMEM_SYNAPSEAI"};
constexpr std::array kCompletionFormats{
    "FI_CQ_FORMAT_UNSPEC", "FI_CQ_FORMAT_CONTEXT", "FI_CQ_FORMAT_MSG", "FI_CQ_FORMAT_DATA",
    "FI_CQ_FORMAT_TAGGED"};
constexpr std::array kLogLevels{"warn", "trace", "info", "debug"};
constexpr std::array kLogSubsystems{
    "core", "fabric", "domain", "ep_ctrl", "ep_data", "av", "cq", "eq", "mr", "cntr"};
// clang-format on

std::span<const char* const> enumerators(fi_type type) {
  switch (type) {
    case FI_TYPE_EP_TYPE: return kEndpointTypes;
    case FI_TYPE_ADDR_FORMAT: return kAddressFormats;
    case FI_TYPE_THREADING: return kThreadingModels;
    case FI_TYPE_PROGRESS: return kProgressModels;
    case FI_TYPE_PROTOCOL: return kProtocols;
    case FI_TYPE_AV_TYPE: return kAddressVectorTypes;
    case FI_TYPE_ATOMIC_TYPE: return kAtomicTypes;
    case FI_TYPE_ATOMIC_OP: return kAtomicOperations;
    case FI_TYPE_EQ_EVENT: return kEvents;
    case FI_TYPE_OP_TYPE: return kDeferredOperations;
    case FI_TYPE_FID: return kClasses;
    case FI_TYPE_COLLECTIVE_OP: return kCollectives;
    case FI_TYPE_HMEM_IFACE: return kMemoryKinds;
    case FI_TYPE_CQ_FORMAT: return kCompletionFormats;
    case FI_TYPE_LOG_LEVEL: return kLogLevels;
    case FI_TYPE_LOG_SUBSYS: return kLogSubsystems;
    default: return {};
  }
}

}  // namespace

std::string_view enum_name(fi_type type, uint32_t value) {
  const auto names = enumerators(type);
  return value < names.size() ? names[value] : "Unknown";
}

}  // namespace ndverbs::loader
