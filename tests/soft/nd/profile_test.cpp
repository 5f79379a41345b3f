// Shows that each vendor profile misbehaves as it should, so that a pass under it means something.
#include "profiles/profile.hpp"
#include "os/module.hpp"
#include "soft/nd/client.hpp"
#include "spi/extensions.hpp"

namespace ndverbs::test {
namespace {

struct CardHost : Host {
  explicit CardHost(const char* profile) {
    const WithSettings chosen(setting("NDVERBS_TEST_PROFILE", profile));
    std::string error;
    os::Module library = os::Module::load(os::packaged_library_path("ndprofile"), error);
    if (!library) throw std::runtime_error(error);
    auto* const entry = library.find<spi::GetClassObject>("DllGetClassObject");
    library.pin();
    const auto provider =
        make<spi::IND2Provider>([&](const GUID& iid, void** out) { return entry({}, iid, out); });
    adapter = make<spi::IND2Adapter>(
        [&](const GUID& iid, void** out) { return provider->OpenAdapter(iid, 1, out); });
    HANDLE handle = nullptr;
    require(adapter->CreateOverlappedFile(&handle));
    file.reset(handle);
  }
};

// softnd connects, and the imitated card accepts.
struct CardPair {
  explicit CardPair(const char* profile, const Shape& softs = {})
      : card_host(profile), soft(soft_host, softs) {}

  Host soft_host;
  CardHost card_host;
  End soft;
  End card{card_host};
};

TEST(Profile, HidesTheOptionalInterfaces) {
  EXPECT_FALSE(spi::query<spi::IAdapterDetails>(*CardHost("plain").adapter));
}

TEST(Profile, Connectx5PadsPrivateDataAndForgetsItAfterAccept) {
  CardPair pair("connectx5");
  const Listening listening(pair.card_host);
  pair.soft.begin_connect(listening.address, text("hi"));
  pair.card.take_request(listening);
  EXPECT_EQ(pair.card.private_data(), text("hi") + Data(54));
  pair.card.begin_accept();
  ULONG size = 0;
  EXPECT_STATUS(pair.card.connector->GetPrivateData(nullptr, &size), spi::kInvalidDeviceState);
}

TEST(Profile, Connectx5ReportsABogusLengthAfterARejectionAndCannotConnectAgain) {
  CardPair pair("connectx5");
  const os::SocketAddress closed = Listening(pair.soft_host).address;
  pair.card.begin_connect(closed);
  EXPECT_STATUS(pair.card.step.wait(), spi::kConnectionRefused);
  ULONG size = 0;
  EXPECT_STATUS(pair.card.connector->GetPrivateData(nullptr, &size), spi::kConnectionInvalid);
  EXPECT_EQ(size, 148U);
  EXPECT_STATUS(pair.card.connector->Connect(pair.card.queues.get(), closed.get(), closed.size(), 1,
                                             1, nullptr, 0, pair.card.step.get()),
                spi::kConnectionActive);
}

TEST(Profile, Connectx5GivesALateReceiveNoSecondChance) {
  CardPair pair("connectx5");
  connect(pair.soft, pair.card);
  pair.soft.watch_disconnect();
  pair.soft.send(1, text("early"));
  EXPECT_OK(pair.soft.disconnected.wait());
}

TEST(Profile, Connectx3LacksResizeAndSharedQueues) {
  const CardHost host("connectx3");
  EXPECT_STATUS(host.completion_queue(8)->Resize(16), spi::kNotImplemented);
  EXPECT_THROW(host.shared_queue(8), std::runtime_error);
}

TEST(Profile, Connectx3FailsAnAcceptThatWantsReadsNotOffered) {
  CardPair pair("connectx3", {.reads = 0});
  const Listening listening(pair.card_host);
  pair.soft.begin_connect(listening.address);
  pair.card.take_request(listening);
  pair.card.begin_accept();
  EXPECT_STATUS(pair.card.step.wait(), spi::kInvalidParameter);
}

TEST(Profile, IwarpCardEndsAConnectionWhoseAcceptorSpeaksFirst) {
  const WithSettings patient(setting("NDVERBS_FIRST_SEND_GRACE_MS", "never"));
  CardPair pair("iwarp-card");
  connect(pair.soft, pair.card);
  pair.card.send(1, text("hello"));
  EXPECT_STATUS(pair.card.await(1)[0].status, spi::kCanceled);
  EXPECT_OK(pair.card.disconnected.wait());
}

TEST(Profile, IwarpCardReadsOnlyIntoOneSinkBuffer) {
  CardPair pair("iwarp-card");
  connect(pair.card, pair.soft);
  const Memory& source = pair.soft_host.memory(pattern(8));
  Memory& sink = pair.card_host.memory(Data(8), spi::kMrLocalWrite | spi::kMrReadSink);
  Memory& other = pair.card_host.memory(Data(8), spi::kMrLocalWrite);
  const spi::Sge halves[] = {sink.sge(0, 4), sink.sge(4, 4)};
  EXPECT_STATUS(pair.card.queues->Read(nullptr, halves, 2, source.address(), source.token(), 0),
                spi::kDataOverrun);
  EXPECT_OK(pair.card.read(1, sink.sge(), source.address(), source.token()));
  EXPECT_OK(pair.card.await(1)[0].status);
  EXPECT_OK(pair.card.read(2, other.sge(), source.address(), source.token()));
  EXPECT_STATUS(pair.card.await(1)[0].status, spi::kAccessViolation);
  EXPECT_OK(pair.card.disconnected.wait());
}

// Returns what Register itself did.
HRESULT register_and_wait(spi::IND2MemoryRegion& region) {
  static char byte;
  Request request;
  const HRESULT first = region.Register(&byte, 1, 0, request.get());
  request.begun(region, first);
  require(request.wait());
  return first;
}

TEST(Profile, StrictFinishesBothAtOnceAndLate) {
  const CardHost host("strict");
  const auto region = host.region();
  int late = 0;
  for (int round = 0; round < 32; ++round) {
    late += register_and_wait(*region) == spi::kPending ? 1 : 0;
    Request request;
    request.begun(*region, region->Deregister(request.get()));
    EXPECT_OK(request.wait());
  }
  EXPECT_GT(late, 0);
  EXPECT_LT(late, 32);
}

void expect_misuse(void (*misuse)(CardHost&), const char* message) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run = [misuse] {
    CardHost host("strict");
    misuse(host);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(profiles::kMisuseStatus), message);
}

TEST(Profile, StrictCatchesAReleaseBeforeDeregistration) {
  expect_misuse([](CardHost& host) { register_and_wait(*host.region()); }, "before Deregister");
}

TEST(Profile, StrictCatchesARequestThatOutlivesItsObject) {
  expect_misuse(
      [](CardHost& host) {
        Request request;
        host.completion_queue(1)->Notify(spi::kNotifyErrors, request.get());
      },
      "before its overlapped requests");
}

TEST(Profile, StrictCatchesAnOverlappedThatIsOverwritten) {
  expect_misuse(
      [](CardHost& host) {
        const auto queue = host.completion_queue(1);
        OVERLAPPED request{};
        queue->Notify(spi::kNotifyErrors, &request);
        request = {};
        queue->CancelOverlappedRequests();
        os::CompletionPort().wait(os::Clock::now() + std::chrono::seconds(20));
      },
      "freed or changed");
}

TEST(Profile, StrictCatchesAnOverflow) {
  expect_misuse(
      [](CardHost& host) {
        const End end(host, {.results = 1});
        for (int count = 0; count < 2; ++count) end.queues->Receive(nullptr, nullptr, 0);
        end.queues->Flush();
      },
      "overflowed");
}

TEST(Profile, StrictCatchesALeakedReference) {
  expect_misuse(
      [](CardHost& host) {
        host.listener()->AddRef();
        std::exit(0);
      },
      "2 objects were never released");  // The listener, and its adapter.
}

}  // namespace
}  // namespace ndverbs::test
