#include "loader/describe.hpp"

#include <fmt/core.h>
#include <rdma/fi_eq.h>

#include <array>
#include <cstring>

#include "base/libfabric_names.hpp"
#include "loader/error_text.hpp"
#include "loader/names.hpp"
#include "loader/version.hpp"
#include "os/address.hpp"

namespace ndverbs::loader {
namespace {

template <typename T>
T load(const void* data) {
  T value;
  std::memcpy(&value, data, sizeof value);
  return value;
}

std::string pointer_text(const void* pointer) {
  return pointer == nullptr ? "(nil)" : fmt::format("{}", pointer);
}

std::string address_text(uint32_t format, const void* address, size_t size) {
  if (address == nullptr) return "(null)";
  const std::string_view bytes(static_cast<const char*>(address), size);
  if (format == FI_ADDR_STR) return std::string(bytes.substr(0, bytes.find('\0')));
  if (const auto ip = os::SocketAddress::from(address, size)) {
    return (ip->family() == AF_INET ? "fi_sockaddr_in://" : "fi_sockaddr_in6://") + ip->text();
  }
  std::string text = "0x";
  for (const char byte : bytes) text += fmt::format("{:02x}", static_cast<uint8_t>(byte));
  return text;
}

// Writes structures as indented "name: value" lines.
class StructWriter {
 public:
  template <typename T>
  static std::string text_of(std::string_view name, const void* data) {
    StructWriter writer;
    writer.section(name, static_cast<const T*>(data));
    return writer.text_;
  }

 private:
  static constexpr size_t kIndentStep = 4;

  template <typename T>
  void section(std::string_view name, const T* data) {
    text_.append(indent_, ' ').append(name).append(data == nullptr ? ": (null)\n" : ":\n");
    if (data == nullptr) return;
    indent_ += kIndentStep;
    fields(*data);
    indent_ -= kIndentStep;
  }

  void line(std::string_view name, std::string_view value) {
    text_.append(indent_, ' ').append(name).append(": ").append(value).append("\n");
  }
  void number(std::string_view name, uint64_t value) { line(name, std::to_string(value)); }
  void hex(std::string_view name, uint64_t value) { line(name, fmt::format("{:#x}", value)); }
  void string(std::string_view name, const char* value) {
    line(name, value == nullptr ? "(null)" : value);
  }
  void flags(std::string_view name, fi_type type, uint64_t value) {
    line(name, "[ " + flag_names(type, value) + " ]");
  }

  void completion_order(uint64_t order) {
    const bool strict = (order & FI_ORDER_STRICT) == FI_ORDER_STRICT;
    line("comp_order", fmt::format("[ {}{} ]", strict ? "FI_ORDER_STRICT" : "FI_ORDER_NONE",
                                   (order & FI_ORDER_DATA) != 0 ? ", FI_ORDER_DATA" : ""));
  }

  template <typename QueueAttributes>
  void queue_fields(const QueueAttributes& attr) {
    flags("caps", FI_TYPE_CAPS, attr.caps);
    flags("mode", FI_TYPE_MODE, attr.mode);
    flags("op_flags", FI_TYPE_OP_FLAGS, attr.op_flags);
    flags("msg_order", FI_TYPE_MSG_ORDER, attr.msg_order);
    completion_order(attr.comp_order);
  }

  void fields(const fi_tx_attr& attr) {
    queue_fields(attr);
    number("inject_size", attr.inject_size);
    number("size", attr.size);
    number("iov_limit", attr.iov_limit);
    number("rma_iov_limit", attr.rma_iov_limit);
    hex("tclass", attr.tclass);
  }

  void fields(const fi_rx_attr& attr) {
    queue_fields(attr);
    number("total_buffered_recv", attr.total_buffered_recv);
    number("size", attr.size);
    number("iov_limit", attr.iov_limit);
  }

  void context_count(std::string_view name, size_t count) {
    line(name, count == FI_SHARED_CONTEXT ? "FI_SHARED_CONTEXT" : std::to_string(count));
  }

  void fields(const fi_ep_attr& attr) {
    line("type", enum_name(FI_TYPE_EP_TYPE, attr.type));
    line("protocol", enum_name(FI_TYPE_PROTOCOL, attr.protocol));
    number("protocol_version", attr.protocol_version);
    number("max_msg_size", attr.max_msg_size);
    number("msg_prefix_size", attr.msg_prefix_size);
    number("max_order_raw_size", attr.max_order_raw_size);
    number("max_order_war_size", attr.max_order_war_size);
    number("max_order_waw_size", attr.max_order_waw_size);
    line("mem_tag_format", fmt::format("0x{:016x}", attr.mem_tag_format));
    context_count("tx_ctx_cnt", attr.tx_ctx_cnt);
    context_count("rx_ctx_cnt", attr.rx_ctx_cnt);
    number("auth_key_size", attr.auth_key_size);
  }

  void fields(const fi_domain_attr& attr) {
    static constexpr std::array kManagement{"FI_RM_UNSPEC", "FI_RM_DISABLED", "FI_RM_ENABLED"};
    const auto management = static_cast<size_t>(attr.resource_mgmt);
    line("domain", fmt::format("{}", static_cast<const void*>(attr.domain)));
    string("name", attr.name);
    line("threading", enum_name(FI_TYPE_THREADING, attr.threading));
    line("control_progress", enum_name(FI_TYPE_PROGRESS, attr.control_progress));
    line("data_progress", enum_name(FI_TYPE_PROGRESS, attr.data_progress));
    line("resource_mgmt", management < kManagement.size() ? kManagement.at(management) : "Unknown");
    line("av_type", enum_name(FI_TYPE_AV_TYPE, attr.av_type));
    flags("mr_mode", FI_TYPE_MR_MODE, static_cast<uint32_t>(attr.mr_mode));
    number("mr_key_size", attr.mr_key_size);
    number("cq_data_size", attr.cq_data_size);
    number("cq_cnt", attr.cq_cnt);
    number("ep_cnt", attr.ep_cnt);
    number("tx_ctx_cnt", attr.tx_ctx_cnt);
    number("rx_ctx_cnt", attr.rx_ctx_cnt);
    number("max_ep_tx_ctx", attr.max_ep_tx_ctx);
    number("max_ep_rx_ctx", attr.max_ep_rx_ctx);
    number("max_ep_stx_ctx", attr.max_ep_stx_ctx);
    number("max_ep_srx_ctx", attr.max_ep_srx_ctx);
    number("cntr_cnt", attr.cntr_cnt);
    number("mr_iov_limit", attr.mr_iov_limit);
    flags("caps", FI_TYPE_CAPS, attr.caps);
    flags("mode", FI_TYPE_MODE, attr.mode);
    number("auth_key_size", attr.auth_key_size);
    number("max_err_data", attr.max_err_data);
    number("mr_cnt", attr.mr_cnt);
    hex("tclass", attr.tclass);
  }

  void fields(const fi_fabric_attr& attr) {
    string("name", attr.name);
    string("prov_name", attr.prov_name);
    line("prov_version", version_text(attr.prov_version));
    line("api_version", version_text(attr.api_version));
  }

  void fields(const fi_info& info) {
    flags("caps", FI_TYPE_CAPS, info.caps);
    flags("mode", FI_TYPE_MODE, info.mode);
    line("addr_format", enum_name(FI_TYPE_ADDR_FORMAT, info.addr_format));
    number("src_addrlen", info.src_addrlen);
    number("dest_addrlen", info.dest_addrlen);
    line("src_addr", address_text(info.addr_format, info.src_addr, info.src_addrlen));
    line("dest_addr", address_text(info.addr_format, info.dest_addr, info.dest_addrlen));
    line("handle", pointer_text(info.handle));
    section("fi_tx_attr", info.tx_attr);
    section("fi_rx_attr", info.rx_attr);
    section("fi_ep_attr", info.ep_attr);
    section("fi_domain_attr", info.domain_attr);
    section("fi_fabric_attr", info.fabric_attr);
    line("nic", pointer_text(info.nic));
  }

  void fields(const fi_cq_err_entry& entry) {
    line("op_context", pointer_text(entry.op_context));
    flags("flags", FI_TYPE_CQ_EVENT_FLAGS, entry.flags);
    number("len", entry.len);
    line("buf", pointer_text(entry.buf));
    number("data", entry.data);
    hex("tag", entry.tag);
    number("olen", entry.olen);
    line("err", fmt::format("{} ({})", error_text(entry.err), entry.err));
    hex("prov_errno", static_cast<uint32_t>(entry.prov_errno));
    line("err_data", pointer_text(entry.err_data));
    number("err_data_size", entry.err_data_size);
  }

  std::string text_;
  size_t indent_ = 0;
};

std::string wait_object_text(uint32_t value) {
  static constexpr std::array kNames{"FI_WAIT_NONE",  "FI_WAIT_UNSPEC",     "FI_WAIT_SET",
                                     "FI_WAIT_FD",    "FI_WAIT_MUTEX_COND", "FI_WAIT_YIELD",
                                     "FI_WAIT_POLLFD"};
  return value < kNames.size() ? kNames.at(value) : "Unknown";
}

std::string object_text(const fid& object) {
  const auto object_class = static_cast<uint32_t>(object.fclass);
  return fmt::format("fid: {} ({})\n", static_cast<const void*>(&object),
                     enum_name(FI_TYPE_FID, object_class));
}

}  // namespace

std::string describe(const void* data, int type) {
  switch (type) {
    case FI_TYPE_INFO: return StructWriter::text_of<fi_info>("fi_info", data);
    case FI_TYPE_TX_ATTR: return StructWriter::text_of<fi_tx_attr>("fi_tx_attr", data);
    case FI_TYPE_RX_ATTR: return StructWriter::text_of<fi_rx_attr>("fi_rx_attr", data);
    case FI_TYPE_EP_ATTR: return StructWriter::text_of<fi_ep_attr>("fi_ep_attr", data);
    case FI_TYPE_DOMAIN_ATTR: return StructWriter::text_of<fi_domain_attr>("fi_domain_attr", data);
    case FI_TYPE_FABRIC_ATTR: return StructWriter::text_of<fi_fabric_attr>("fi_fabric_attr", data);
    case libfabric::kTypeCqErrEntry:
      return StructWriter::text_of<fi_cq_err_entry>("fi_cq_err_entry", data);
    case libfabric::kTypeWaitObj: return wait_object_text(load<uint32_t>(data));
    case FI_TYPE_FID: return object_text(*static_cast<const fid*>(data));
    case FI_TYPE_VERSION: return version_text(kApiVersion) + ".0";
    case FI_TYPE_MR_MODE: return flag_names(FI_TYPE_MR_MODE, load<uint32_t>(data));
    case FI_TYPE_CAPS:
    case FI_TYPE_OP_FLAGS:
    case FI_TYPE_MSG_ORDER:
    case FI_TYPE_MODE:
    case FI_TYPE_CQ_EVENT_FLAGS:
      return flag_names(static_cast<fi_type>(type), load<uint64_t>(data));
    default:
      if (type < 0 || type > FI_TYPE_LOG_SUBSYS) return "Unknown type";
      return std::string(enum_name(static_cast<fi_type>(type), load<uint32_t>(data)));
  }
}

}  // namespace ndverbs::loader
