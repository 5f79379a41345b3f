// ibv_create_cq_ex, whose calls take one ibv_wc at a time and give its fields.
#include "verbs/ibv/completion_queue.hpp"

namespace ndverbs::verbs {
namespace {

CompletionQueue& queue_of(ibv_cq_ex* cq) noexcept {
  return static_cast<CompletionQueue&>(*ibv_cq_ex_to_cq(cq));
}

int poll_next(ibv_cq_ex* cq) noexcept {
  CompletionQueue& queue = queue_of(cq);
  if (ibv_poll_cq(&queue, 1, &queue.current) == 0) return ENOENT;
  cq->wr_id = queue.current.wr_id;
  cq->status = queue.current.status;
  return 0;
}

int start_polling(ibv_cq_ex* cq, ibv_poll_cq_attr* attributes) noexcept {
  if (attributes != nullptr && attributes->comp_mask != 0) return EINVAL;
  queue_of(cq).current_mutex.lock();
  const int error = poll_next(cq);
  if (error != 0) queue_of(cq).current_mutex.unlock();
  return error;
}

template <auto Field, class Result>
void set_reader(Result (*&reader)(ibv_cq_ex*)) noexcept {
  reader = [](ibv_cq_ex* cq) -> Result { return queue_of(cq).current.*Field; };
}

void check_extended(const ibv_cq_init_attr_ex& attributes) {
  if ((attributes.wc_flags & ~std::uint64_t{IBV_WC_STANDARD_FLAGS}) != 0) {
    unsupported("time stamps, tags or VLANs in completions", "ask for IBV_WC_STANDARD_FLAGS");
  }
  if ((attributes.comp_mask & ~IBV_CQ_INIT_ATTR_MASK_FLAGS) != 0)
    unsupported("parent domains", "leave IBV_CQ_INIT_ATTR_MASK_PD out");
  // Our queues never overrun, and are always thread-safe.
  constexpr std::uint32_t kMet =
      IBV_CREATE_CQ_ATTR_SINGLE_THREADED | IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN;
  if (attributes.comp_mask != 0 && (attributes.flags & ~kMet) != 0)
    fail(EINVAL, "flags has unknown bits: {:#x}", attributes.flags & ~kMet);
}

}  // namespace

ibv_cq_ex* create_cq_ex(ibv_context* context, ibv_cq_init_attr_ex* attributes) {
  if (returning_errno([&] { check_extended(core::required(attributes, "cq_attr")); }) != 0)
    return nullptr;
  auto* const cq = reinterpret_cast<ibv_cq_ex*>(
      ibv_create_cq(context, static_cast<int>(attributes->cqe), attributes->cq_context,
                    attributes->channel, static_cast<int>(attributes->comp_vector)));
  if (cq == nullptr) return nullptr;
  cq->start_poll = start_polling;
  cq->next_poll = poll_next;
  cq->end_poll = [](ibv_cq_ex* own) { queue_of(own).current_mutex.unlock(); };
  set_reader<&ibv_wc::opcode>(cq->read_opcode);
  set_reader<&ibv_wc::vendor_err>(cq->read_vendor_err);
  set_reader<&ibv_wc::byte_len>(cq->read_byte_len);
  set_reader<&ibv_wc::imm_data>(cq->read_imm_data);
  set_reader<&ibv_wc::qp_num>(cq->read_qp_num);
  set_reader<&ibv_wc::src_qp>(cq->read_src_qp);
  set_reader<&ibv_wc::wc_flags>(cq->read_wc_flags);
  set_reader<&ibv_wc::slid>(cq->read_slid);
  set_reader<&ibv_wc::sl>(cq->read_sl);
  set_reader<&ibv_wc::dlid_path_bits>(cq->read_dlid_path_bits);
  return cq;
}

}  // namespace ndverbs::verbs
