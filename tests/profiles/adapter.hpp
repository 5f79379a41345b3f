#pragma once

#include "profiles/card.hpp"
#include "profiles/wrapper.hpp"

namespace ndverbs::profiles {

class Adapter final : public Wrapper<spi::IND2Adapter> {
 public:
  Adapter(spi::Ref<spi::IND2Adapter> adapter, const Profile& profile);
  ~Adapter() override;

  HRESULT CreateOverlappedFile(HANDLE* file) noexcept override;
  HRESULT Query(spi::AdapterInfo* info, ULONG* size) noexcept override;
  HRESULT QueryAddressList(SOCKET_ADDRESS_LIST* list, ULONG* size) noexcept override;
  HRESULT CreateCompletionQueue(const GUID& iid, HANDLE file, ULONG depth, USHORT group,
                                KAFFINITY affinity, void** object) noexcept override;
  HRESULT CreateMemoryRegion(const GUID& iid, HANDLE file, void** object) noexcept override;
  HRESULT CreateMemoryWindow(const GUID& iid, void** object) noexcept override;
  HRESULT CreateSharedReceiveQueue(const GUID& iid, HANDLE file, ULONG depth, ULONG sge,
                                   ULONG threshold, USHORT group, KAFFINITY affinity,
                                   void** object) noexcept override;
  HRESULT CreateQueuePair(const GUID& iid, spi::IUnknown* receive_cq, spi::IUnknown* send_cq,
                          void* context, ULONG receive_depth, ULONG send_depth, ULONG receive_sge,
                          ULONG send_sge, ULONG inline_size, void** object) noexcept override;
  HRESULT CreateQueuePairWithSrq(const GUID& iid, spi::IUnknown* receive_cq, spi::IUnknown* send_cq,
                                 spi::IUnknown* shared_queue, void* context, ULONG send_depth,
                                 ULONG send_sge, ULONG inline_size,
                                 void** object) noexcept override;
  HRESULT CreateConnector(const GUID& iid, HANDLE file, void** object) noexcept override;
  HRESULT CreateListener(const GUID& iid, HANDLE file, void** object) noexcept override;

 private:
  bool queue_fits(ULONG depth, ULONG sge, ULONG inline_size) const;
  HRESULT check_send_queue(ULONG depth, ULONG sge, ULONG inline_size) const;

  template <class Object, class Create>
  HRESULT create_on_file(const GUID& iid, HANDLE file, void** object, Create create);
  template <class Create>
  HRESULT create_pair(const GUID& iid, spi::IUnknown* receive_cq, spi::IUnknown* send_cq,
                      void* context, void** object, Create create);

  SharedCard card_;
};

}  // namespace ndverbs::profiles
