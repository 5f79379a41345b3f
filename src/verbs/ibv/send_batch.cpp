#include "verbs/ibv/send_batch.hpp"

#include <algorithm>

#include "verbs/ibv/queue_pair.hpp"

namespace ndverbs::verbs {
namespace {

static_assert(IBV_QP_EX_WITH_RDMA_READ == 1 << IBV_WR_RDMA_READ &&
              IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD == 1 << IBV_WR_ATOMIC_FETCH_AND_ADD);

std::uint64_t checked_operations(const QueuePair& pair, std::uint64_t flags) {
  for (unsigned opcode = 0; opcode < 64; ++opcode) {
    if ((flags >> opcode & 1) == 0) continue;
    if (const char* cause = pair.refusal_of(opcode))
      fail(EOPNOTSUPP, "send_ops_flags has {:#x}, but {}", std::uint64_t{1} << opcode, cause);
  }
  return flags;
}

std::uint64_t max_length_of(QueuePair& pair) {
  if (pair.qp_type == IBV_QPT_UD)
    return std::uint64_t{128} << mtu_of(ours<Context>(pair.context).owner());
  return pair.core().group().adapter()->info().max_transfer_length;
}

bool is_atomic(const ibv_send_wr& request) {
  return request.opcode == IBV_WR_ATOMIC_CMP_AND_SWP ||
         request.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

}  // namespace

SendBatch::SendBatch(QueuePair& pair, std::uint64_t send_ops_flags)
    : pair_(pair),
      cap_(pair.cap()),
      operations_(checked_operations(pair, send_ops_flags)),
      max_length_(max_length_of(pair)),
      requests_(std::make_unique_for_overwrite<ibv_send_wr[]>(cap_.max_send_wr)),
      buffers_(std::make_unique_for_overwrite<ibv_sge[]>(std::size_t{cap_.max_send_wr} *
                                                         cap_.max_send_sge)),
      inline_data_(std::make_unique_for_overwrite<std::byte[]>(std::size_t{cap_.max_send_wr} *
                                                               cap_.max_inline_data)) {
  set_calls(pair.extended());
}

SendBatch& SendBatch::of(ibv_qp_ex* qp) noexcept {
  return *static_cast<QueuePair&>(qp->qp_base).batch();
}

void SendBatch::set_calls(ibv_qp_ex& qp) noexcept {
  using std::uint32_t, std::uint64_t;
  qp.wr_start = [](ibv_qp_ex* own) {
    SendBatch& batch = of(own);
    batch.mutex_.lock();
    batch.count_ = 0;
    batch.error_ = 0;
  };
  qp.wr_abort = [](ibv_qp_ex* own) { of(own).mutex_.unlock(); };
  qp.wr_complete = [](ibv_qp_ex* own) { return of(own).complete(); };
  qp.wr_send = [](ibv_qp_ex* own) { of(own).add(IBV_WR_SEND); };
  qp.wr_send_imm = [](ibv_qp_ex* own, __be32 data) {
    of(own).add(IBV_WR_SEND_WITH_IMM).imm_data = data;
  };
  qp.wr_rdma_read = [](ibv_qp_ex* own, uint32_t rkey, uint64_t address) {
    of(own).add_rdma(IBV_WR_RDMA_READ, rkey, address);
  };
  qp.wr_rdma_write = [](ibv_qp_ex* own, uint32_t rkey, uint64_t address) {
    of(own).add_rdma(IBV_WR_RDMA_WRITE, rkey, address);
  };
  qp.wr_rdma_write_imm = [](ibv_qp_ex* own, uint32_t rkey, uint64_t address, __be32 data) {
    of(own).add_rdma(IBV_WR_RDMA_WRITE_WITH_IMM, rkey, address).imm_data = data;
  };
  qp.wr_atomic_cmp_swp = [](ibv_qp_ex* own, uint32_t rkey, uint64_t address, uint64_t compare,
                            uint64_t swap) {
    of(own).add(IBV_WR_ATOMIC_CMP_AND_SWP).wr.atomic = {address, compare, swap, rkey};
  };
  qp.wr_atomic_fetch_add = [](ibv_qp_ex* own, uint32_t rkey, uint64_t address, uint64_t addend) {
    of(own).add(IBV_WR_ATOMIC_FETCH_AND_ADD).wr.atomic = {address, addend, 0, rkey};
  };
  qp.wr_set_ud_addr = [](ibv_qp_ex* own, ibv_ah* handle, uint32_t qpn, uint32_t qkey) {
    of(own).last().wr.ud = {handle, qpn, qkey};
  };
  qp.wr_set_sge = [](ibv_qp_ex* own, uint32_t lkey, uint64_t address, uint32_t length) {
    const ibv_sge buffer{address, length, lkey};
    of(own).set_buffers({&buffer, 1});
  };
  qp.wr_set_sge_list = [](ibv_qp_ex* own, std::size_t count, const ibv_sge* buffers) {
    of(own).set_buffers({buffers, count});
  };
  qp.wr_set_inline_data = [](ibv_qp_ex* own, void* address, std::size_t length) {
    const ibv_data_buf piece{address, length};
    of(own).set_inline_data({&piece, 1});
  };
  qp.wr_set_inline_data_list = [](ibv_qp_ex* own, std::size_t count, const ibv_data_buf* pieces) {
    of(own).set_inline_data({pieces, count});
  };
  // send_ops_flags never has these, so add() refuses them.
  qp.wr_local_inv = [](ibv_qp_ex* own, uint32_t) { of(own).add(IBV_WR_LOCAL_INV); };
  qp.wr_send_inv = [](ibv_qp_ex* own, uint32_t) { of(own).add(IBV_WR_SEND_WITH_INV); };
}

void SendBatch::refuse(int error, const char* cause) noexcept {
  if (error_ != 0) return;
  error_ = error;
  base::warn("ibv_wr_complete will post nothing: {}", cause);
}

ibv_send_wr& SendBatch::last() noexcept {
  if (count_ == 0) refuse(EINVAL, "an ibv_wr_set call came before its operation");
  return error_ != 0 ? spare_ : requests_[count_ - 1];
}

ibv_send_wr& SendBatch::add(ibv_wr_opcode opcode) noexcept {
  if ((operations_ >> opcode & 1) == 0) refuse(EINVAL, "an operation is not in send_ops_flags");
  if (count_ == cap_.max_send_wr) refuse(ENOMEM, "there are more requests than max_send_wr");
  if (error_ != 0) return spare_;
  ibv_send_wr& request = requests_[count_];
  const ibv_qp_ex& qp = pair_.extended();
  request = {.wr_id = qp.wr_id,
             .sg_list = &buffers_[count_ * cap_.max_send_sge],
             .opcode = opcode,
             .send_flags = qp.wr_flags & ~unsigned{IBV_SEND_INLINE}};
  if (count_ != 0) requests_[count_ - 1].next = &request;
  ++count_;
  return request;
}

ibv_send_wr& SendBatch::add_rdma(ibv_wr_opcode opcode, std::uint32_t rkey,
                                 std::uint64_t address) noexcept {
  ibv_send_wr& request = add(opcode);
  request.wr.rdma = {address, rkey};
  return request;
}

void SendBatch::set_buffers(std::span<const ibv_sge> buffers) noexcept {
  ibv_send_wr& request = last();
  if (buffers.size() > cap_.max_send_sge)
    refuse(EINVAL, "there are more buffers than max_send_sge");
  if (error_ != 0) return;
  std::ranges::copy(buffers, request.sg_list);
  request.num_sge = static_cast<int>(buffers.size());
}

void SendBatch::set_inline_data(std::span<const ibv_data_buf> pieces) noexcept {
  ibv_send_wr& request = last();
  if (error_ != 0) return;
  std::byte* const copy = inline_data_.get() + (count_ - 1) * cap_.max_inline_data;
  std::uint32_t length = 0;
  for (const ibv_data_buf& piece : pieces) {
    if (piece.length > cap_.max_inline_data - length) {
      refuse(EINVAL, "inline data is longer than max_inline_data");
      return;
    }
    std::copy_n(static_cast<const std::byte*>(piece.addr), piece.length, copy + length);
    length += static_cast<std::uint32_t>(piece.length);
  }
  *request.sg_list = {reinterpret_cast<std::uintptr_t>(copy), length, 0};
  request.num_sge = 1;
  request.send_flags |= IBV_SEND_INLINE;
}

// Says why ibv_post_send would refuse a request, or returns null.
const char* SendBatch::fault_of(const ibv_send_wr& request) const noexcept {
  std::uint64_t length = 0;
  ULONG pieces = 0;
  for (const ibv_sge& buffer : std::span(request.sg_list, request.num_sge)) {
    length += buffer.length;
    if (buffer.length != 0) ++pieces;
  }
  if (length > max_length_)
    return "a request is longer than max_msg_sz, or a datagram than the MTU";
  if (pair_.qp_type == IBV_QPT_UD &&
      (request.wr.ud.ah == nullptr || request.wr.ud.ah->pd != pair_.pd))
    return "a datagram needs an address handle of its queue pair's protection domain";
  if (request.opcode != IBV_WR_RDMA_READ && !is_atomic(request)) return nullptr;
  const core::QueuePair& own = pair_.core();
  if ((request.send_flags & IBV_SEND_INLINE) != 0) return "a Read or an atomic cannot be inline";
  if (own.read_limits().outbound == 0) return "this connection has a limit of 0 RDMA reads";
  if (is_atomic(request))
    return length != sizeof(std::uint64_t) ? "an atomic needs a buffer of 8 bytes" : nullptr;
  const ULONG max_pieces = std::max<ULONG>(own.group().adapter()->info().max_read_sge, 1);
  return pieces > max_pieces ? "a Read has more buffers than max_sge_rd" : nullptr;
}

void SendBatch::check_all() noexcept {
  for (const ibv_send_wr& request : std::span(requests_.get(), count_)) {
    if (const char* cause = fault_of(request)) refuse(EINVAL, cause);
  }
  // A full queue is no mistake, so it draws no warning.
  if (error_ == 0 && count_ > 1 && !pair_.core().may_have_room(count_)) error_ = ENOMEM;
}

// An error means that nothing was posted, so a program may post the whole batch again. But ND
// neither tells how full a send queue is nor takes requests back, so when it refuses a later one,
// the queue pair goes to the error state.
int SendBatch::complete() noexcept {
  check_all();
  int error = error_;
  ibv_send_wr* refused = requests_.get();
  if (error == 0 && count_ != 0) error = ibv_post_send(&pair_, requests_.get(), &refused);
  const bool is_partly_posted = error != 0 && refused != requests_.get();
  mutex_.unlock();
  if (is_partly_posted) {
    base::warn("only a part of an ibv_wr batch could be posted, so the queue pair goes to ERR");
    ibv_qp_attr attributes{.qp_state = IBV_QPS_ERR};
    ibv_modify_qp(&pair_, &attributes, IBV_QP_STATE);
  }
  return error;
}

}  // namespace ndverbs::verbs
