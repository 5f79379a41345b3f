// NetworkDirect version 2's interfaces. The order of the methods is the binary interface.
// Only 64-bit systems are supported, where there is one calling convention.
#pragma once

#include "spi/com.hpp"
#include "spi/status.hpp"
#include "spi/types.hpp"

namespace ndverbs::spi {

struct IND2Overlapped : IUnknown {
  static constexpr GUID kIid{
      0xABF72719, 0xB016, 0x4A40, {0xA6, 0xF7, 0x62, 0x27, 0x91, 0xA7, 0x04, 0x4C}};

  virtual HRESULT CancelOverlappedRequests() noexcept = 0;
  virtual HRESULT GetOverlappedResult(OVERLAPPED* overlapped, BOOL wait) noexcept = 0;
};

struct IND2CompletionQueue : IND2Overlapped {
  static constexpr GUID kIid{
      0x20CC445E, 0x64A0, 0x4CBB, {0xAA, 0x75, 0xF6, 0xA7, 0x25, 0x1F, 0xDA, 0x9E}};

  virtual HRESULT GetNotifyAffinity(USHORT* group, KAFFINITY* affinity) noexcept = 0;
  virtual HRESULT Resize(ULONG queue_depth) noexcept = 0;
  virtual HRESULT Notify(ULONG type, OVERLAPPED* overlapped) noexcept = 0;
  virtual ULONG GetResults(Result* results, ULONG capacity) noexcept = 0;
};

struct IND2SharedReceiveQueue : IND2Overlapped {
  static constexpr GUID kIid{
      0xAABD67DC, 0x459A, 0x4DB1, {0x82, 0x6B, 0x56, 0xCF, 0xCC, 0x27, 0x88, 0x83}};

  virtual HRESULT GetNotifyAffinity(USHORT* group, KAFFINITY* affinity) noexcept = 0;
  virtual HRESULT Modify(ULONG queue_depth, ULONG notify_threshold) noexcept = 0;
  virtual HRESULT Notify(OVERLAPPED* overlapped) noexcept = 0;
  virtual HRESULT Receive(void* request_context, const Sge* sge, ULONG sge_count) noexcept = 0;
};

struct IND2MemoryWindow : IUnknown {
  static constexpr GUID kIid{
      0x070FE1F5, 0x0AB5, 0x4361, {0x88, 0xDB, 0x97, 0x4B, 0xA7, 0x04, 0xD4, 0xB9}};

  virtual UINT32 GetRemoteToken() noexcept = 0;
};

struct IND2MemoryRegion : IND2Overlapped {
  static constexpr GUID kIid{
      0x55DFEA2F, 0xBC56, 0x4982, {0x8A, 0x45, 0x03, 0x01, 0xBE, 0x46, 0xC4, 0x13}};

  virtual HRESULT Register(const void* buffer, SIZE_T length, ULONG flags,
                           OVERLAPPED* overlapped) noexcept = 0;
  virtual HRESULT Deregister(OVERLAPPED* overlapped) noexcept = 0;
  virtual UINT32 GetLocalToken() noexcept = 0;
  virtual UINT32 GetRemoteToken() noexcept = 0;
};

struct IND2QueuePair : IUnknown {
  static constexpr GUID kIid{
      0xEEF2F332, 0xB75D, 0x4063, {0xBC, 0xE3, 0x3A, 0x0B, 0xAD, 0x2D, 0x02, 0xCE}};

  virtual HRESULT Flush() noexcept = 0;
  virtual HRESULT Send(void* request_context, const Sge* sge, ULONG sge_count,
                       ULONG flags) noexcept = 0;
  virtual HRESULT Receive(void* request_context, const Sge* sge, ULONG sge_count) noexcept = 0;
  virtual HRESULT Bind(void* request_context, IUnknown* memory_region, IUnknown* memory_window,
                       const void* buffer, SIZE_T length, ULONG flags) noexcept = 0;
  virtual HRESULT Invalidate(void* request_context, IUnknown* memory_window,
                             ULONG flags) noexcept = 0;
  virtual HRESULT Read(void* request_context, const Sge* sge, ULONG sge_count,
                       UINT64 remote_address, UINT32 remote_token, ULONG flags) noexcept = 0;
  virtual HRESULT Write(void* request_context, const Sge* sge, ULONG sge_count,
                        UINT64 remote_address, UINT32 remote_token, ULONG flags) noexcept = 0;
};

struct IND2Connector : IND2Overlapped {
  static constexpr GUID kIid{
      0x7DD615C4, 0x6B4C, 0x4866, {0x95, 0x0C, 0xF3, 0xB1, 0xD2, 0x5A, 0x53, 0x02}};

  virtual HRESULT Bind(const sockaddr* address, ULONG address_size) noexcept = 0;
  virtual HRESULT Connect(IUnknown* queue_pair, const sockaddr* dest_address,
                          ULONG dest_address_size, ULONG inbound_read_limit,
                          ULONG outbound_read_limit, const void* private_data,
                          ULONG private_data_size, OVERLAPPED* overlapped) noexcept = 0;
  virtual HRESULT CompleteConnect(OVERLAPPED* overlapped) noexcept = 0;
  virtual HRESULT Accept(IUnknown* queue_pair, ULONG inbound_read_limit, ULONG outbound_read_limit,
                         const void* private_data, ULONG private_data_size,
                         OVERLAPPED* overlapped) noexcept = 0;
  virtual HRESULT Reject(const void* private_data, ULONG private_data_size) noexcept = 0;
  virtual HRESULT GetReadLimits(ULONG* inbound_read_limit, ULONG* outbound_read_limit) noexcept = 0;
  virtual HRESULT GetPrivateData(void* private_data, ULONG* private_data_size) noexcept = 0;
  virtual HRESULT GetLocalAddress(sockaddr* address, ULONG* address_size) noexcept = 0;
  virtual HRESULT GetPeerAddress(sockaddr* address, ULONG* address_size) noexcept = 0;
  virtual HRESULT NotifyDisconnect(OVERLAPPED* overlapped) noexcept = 0;
  virtual HRESULT Disconnect(OVERLAPPED* overlapped) noexcept = 0;
};

struct IND2Listener : IND2Overlapped {
  static constexpr GUID kIid{
      0x65D23D83, 0x3A57, 0x4E02, {0x86, 0xA4, 0x35, 0x01, 0x65, 0xC2, 0xD1, 0x30}};

  virtual HRESULT Bind(const sockaddr* address, ULONG address_size) noexcept = 0;
  virtual HRESULT Listen(ULONG backlog) noexcept = 0;
  virtual HRESULT GetLocalAddress(sockaddr* address, ULONG* address_size) noexcept = 0;
  virtual HRESULT GetConnectionRequest(IUnknown* connector, OVERLAPPED* overlapped) noexcept = 0;
};

struct IND2Adapter : IUnknown {
  static constexpr GUID kIid{
      0xD89C798C, 0x4823, 0x4D69, {0x84, 0x6C, 0xDF, 0xDC, 0xCF, 0xF9, 0xE5, 0xF3}};

  virtual HRESULT CreateOverlappedFile(HANDLE* file) noexcept = 0;
  virtual HRESULT Query(AdapterInfo* info, ULONG* info_size) noexcept = 0;
  virtual HRESULT QueryAddressList(SOCKET_ADDRESS_LIST* address_list,
                                   ULONG* address_list_size) noexcept = 0;
  virtual HRESULT CreateCompletionQueue(const GUID& iid, HANDLE file, ULONG queue_depth,
                                        USHORT group, KAFFINITY affinity,
                                        void** completion_queue) noexcept = 0;
  virtual HRESULT CreateMemoryRegion(const GUID& iid, HANDLE file,
                                     void** memory_region) noexcept = 0;
  virtual HRESULT CreateMemoryWindow(const GUID& iid, void** memory_window) noexcept = 0;
  virtual HRESULT CreateSharedReceiveQueue(const GUID& iid, HANDLE file, ULONG queue_depth,
                                           ULONG max_request_sge, ULONG notify_threshold,
                                           USHORT group, KAFFINITY affinity,
                                           void** shared_receive_queue) noexcept = 0;
  virtual HRESULT CreateQueuePair(const GUID& iid, IUnknown* receive_completion_queue,
                                  IUnknown* initiator_completion_queue, void* context,
                                  ULONG receive_queue_depth, ULONG initiator_queue_depth,
                                  ULONG max_receive_request_sge, ULONG max_initiator_request_sge,
                                  ULONG inline_data_size, void** queue_pair) noexcept = 0;
  virtual HRESULT CreateQueuePairWithSrq(const GUID& iid, IUnknown* receive_completion_queue,
                                         IUnknown* initiator_completion_queue,
                                         IUnknown* shared_receive_queue, void* context,
                                         ULONG initiator_queue_depth,
                                         ULONG max_initiator_request_sge, ULONG inline_data_size,
                                         void** queue_pair) noexcept = 0;
  virtual HRESULT CreateConnector(const GUID& iid, HANDLE file, void** connector) noexcept = 0;
  virtual HRESULT CreateListener(const GUID& iid, HANDLE file, void** listener) noexcept = 0;
};

struct IND2Provider : IUnknown {
  static constexpr GUID kIid{
      0x49EAE6C1, 0x76C4, 0x46D0, {0x80, 0x03, 0x5C, 0x2E, 0xAA, 0x2C, 0x9A, 0x8E}};

  virtual HRESULT QueryAddressList(SOCKET_ADDRESS_LIST* address_list,
                                   ULONG* address_list_size) noexcept = 0;
  virtual HRESULT ResolveAddress(const sockaddr* address, ULONG address_size,
                                 UINT64* adapter_id) noexcept = 0;
  virtual HRESULT OpenAdapter(const GUID& iid, UINT64 adapter_id, void** adapter) noexcept = 0;
};

}  // namespace ndverbs::spi
