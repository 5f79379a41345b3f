#include "os/overlapped_file.hpp"

#include "os/linux/file_object.hpp"
#include "os/request_status.hpp"

namespace ndverbs::os {
namespace {

class PortFile final : public OverlappedFile {
 public:
  void finish(OVERLAPPED* request, HRESULT status) noexcept override {
    const Guard guard(request_mutex);
    store_request_status(request, status);
    if (port != nullptr && goes_to_port(request)) port->post(request);
  }

  PortObject* port = nullptr;
};

class ClientFile final : public FileObject {
 public:
  explicit ClientFile(std::shared_ptr<PortFile> file) : file_(std::move(file)) {}

  void attach(PortObject* port) noexcept override {
    const Guard guard(request_mutex);
    file_->port = port;
  }

  void close() noexcept override { delete this; }

 private:
  std::shared_ptr<PortFile> file_;
};

}  // namespace

std::shared_ptr<OverlappedFile> OverlappedFiles::open(HANDLE& client_handle) {
  auto file = std::make_shared<PortFile>();
  client_handle = static_cast<FileObject*>(new ClientFile(file));
  return file;
}

void begin_request(OVERLAPPED* request) noexcept {
  const Guard guard(request_mutex);
  request->Internal = kRequestPending;
}

}  // namespace ndverbs::os
