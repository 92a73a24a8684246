// Initialisation, messages, the device, contexts and memory.
#include <cstdint>
#include <thread>
#include <vector>

#include "acl_fixture.h"
#include "aclnn/aclnn_base.h"

namespace segbin::test {
namespace {

using testing::ElementsAre;
using Runtime = AclTest;
using Memory = AclTest;

constexpr int kInvalid = 100000;
constexpr int kStale = 107000;
constexpr int kNoContext = 107002;

TEST_F(Runtime, InitAndFinalizeAlternate) {
  EXPECT_TRUE(fails(aclFinalize(), 100001, "aclInit was not called"));
  EXPECT_TRUE(fails(aclInit("no/such/acl.json"), 100003, "no/such/acl.json"));
  for (const char* config : {static_cast<const char*>(nullptr), "", "/dev/null"}) {
    EXPECT_OK(aclInit(config));
    EXPECT_TRUE(fails(aclInit(config), 100002, "already initialised"));
    EXPECT_OK(aclnnInit(config));
    EXPECT_OK(aclnnFinalize());
    EXPECT_OK(aclFinalize());
    EXPECT_TRUE(fails(aclFinalize(), 100037, "already finalised"));
  }
  EXPECT_TRUE(fails(aclnnInit("no/such/acl.json"), 161002, "no/such/acl.json"));
}

TEST_F(Runtime, MessagesPileUpNewestFirstUntilRead) {
  aclrtGetDeviceCount(nullptr);
  aclrtFree(nullptr);
  std::thread([] { EXPECT_EQ(aclGetRecentErrMsg(), nullptr); }).join();
  const char* const message = aclGetRecentErrMsg();
  aclrtGetDevice(nullptr);
  EXPECT_STREQ(message, "aclrtFree: devPtr is null\naclrtGetDeviceCount: count is null");
  EXPECT_EQ(recent_message(), "aclrtGetDevice: deviceId is null");
  EXPECT_EQ(aclGetRecentErrMsg(), nullptr);
}

TEST_F(Runtime, UnreadMessagesStayBounded) {
  for (int i = 0; i < 1000; ++i) aclrtFree(nullptr);
  aclrtGetDevice(nullptr);
  EXPECT_THAT(recent_message(),
              testing::AllOf(testing::StartsWith("aclrtGetDevice"), testing::SizeIs(4095)));
}

TEST_F(Runtime, HasOneDevice) {
  std::uint32_t count = 0;
  std::int32_t id = -1;
  EXPECT_OK(aclrtGetDeviceCount(&count));
  EXPECT_OK(aclrtGetDevice(&id));
  EXPECT_EQ(count, 1U);
  EXPECT_EQ(id, 0);
  aclrtContext context = nullptr;
  EXPECT_TRUE(fails(aclrtSetDevice(1), 107001, "but is 1"));
  EXPECT_TRUE(fails(aclrtResetDevice(-1), 107001, "but is -1"));
  EXPECT_TRUE(fails(aclrtCreateContext(&context, 7), 107001, "but is 7"));
}

TEST_F(Runtime, DefaultContextLastsUntilTheLastReset) {
  aclrtContext first = nullptr;
  aclrtContext second = nullptr;
  EXPECT_OK(aclrtSetDevice(0));
  EXPECT_OK(aclrtGetCurrentContext(&first));
  std::thread([&] {
    EXPECT_OK(aclrtSetDevice(0));
    EXPECT_OK(aclrtGetCurrentContext(&second));
    EXPECT_OK(aclrtResetDevice(0));
  }).join();
  EXPECT_EQ(first, second);
  EXPECT_TRUE(fails(aclrtDestroyContext(first), kInvalid, "aclrtResetDevice"));

  aclrtStream stream = new_stream();
  EXPECT_OK(aclrtResetDevice(0));
  EXPECT_TRUE(fails(aclrtGetCurrentContext(&second), kNoContext, "no current context"));
  EXPECT_TRUE(fails(aclrtSetCurrentContext(first), kStale, "context was destroyed"));
  EXPECT_OK(aclrtSetCurrentContext(context_));
  EXPECT_TRUE(fails(aclrtSynchronizeStream(stream), kStale, "stream was destroyed"));
  EXPECT_OK(aclrtResetDevice(0));
  EXPECT_OK(aclrtSynchronizeStream(stream_));
}

TEST_F(Runtime, EachThreadChoosesItsContext) {
  std::thread([this] {
    void* handle = nullptr;
    EXPECT_TRUE(fails(aclrtMalloc(&handle, 8, ACL_MEM_MALLOC_HUGE_FIRST), kNoContext, "context"));
    EXPECT_TRUE(fails(aclrtCreateStream(&handle), kNoContext, "aclrtSetDevice"));
    EXPECT_TRUE(fails(aclrtCreateEvent(&handle), kNoContext, "context"));
    EXPECT_TRUE(fails(aclrtSynchronizeDevice(), kNoContext, "context"));
    EXPECT_TRUE(fails(aclrtSynchronizeStream(stream_), kNoContext, "context"));

    EXPECT_OK(aclrtCreateContext(&handle, 0));
    EXPECT_TRUE(fails(aclrtSynchronizeStream(stream_), 107003, "does not belong"));
    EXPECT_OK(aclrtSetCurrentContext(context_));
    EXPECT_OK(aclrtSynchronizeStream(stream_));
    EXPECT_OK(aclrtDestroyContext(handle));
  }).join();
}

TEST_F(Runtime, RefusesNullPointers) {
  aclrtEvent event = nullptr;
  EXPECT_OK(aclrtCreateEvent(&event));
  for (const aclError status : {
           aclrtCreateContext(nullptr, 0),
           aclrtDestroyContext(nullptr),
           aclrtSetCurrentContext(nullptr),
           aclrtGetCurrentContext(nullptr),
           aclrtCreateStream(nullptr),
           aclrtCreateStreamWithConfig(nullptr, 0, 0),
           aclrtDestroyStream(nullptr),
           aclrtDestroyStreamForce(nullptr),
           aclrtLaunchHostFunc(stream_, nullptr, nullptr),
           aclrtCreateEvent(nullptr),
           aclrtCreateEventWithFlag(nullptr, 0),
           aclrtCreateEventExWithFlag(nullptr, 0),
           aclrtRecordEvent(nullptr, stream_),
           aclrtQueryEventStatus(event, nullptr),
           aclrtEventElapsedTime(nullptr, event, event),
           aclrtMalloc(nullptr, 8, ACL_MEM_MALLOC_HUGE_FIRST),
           aclrtMallocHost(nullptr, 8),
           aclrtFreeHost(nullptr),
           aclrtMemcpy(nullptr, 8, &event, 8, ACL_MEMCPY_DEFAULT),
           aclrtMemcpy(&event, 8, nullptr, 8, ACL_MEMCPY_DEFAULT),
           aclrtMemset(nullptr, 8, 0, 8),
       }) {
    EXPECT_EQ(status, kInvalid);
  }
  EXPECT_OK(aclrtDestroyEvent(event));
}

TEST_F(Runtime, RefusesDestroyedAndForeignHandles) {
  aclrtStream dead_stream = new_stream();
  aclrtEvent dead_event = nullptr;
  EXPECT_OK(aclrtCreateEvent(&dead_event));
  EXPECT_OK(aclrtDestroyStream(dead_stream));
  EXPECT_OK(aclrtDestroyEvent(dead_event));
  // Were handles addresses, these two would be likely to revive the dead ones.
  aclrtEvent event = nullptr;
  EXPECT_OK(aclrtCreateEvent(&event));
  new_stream();

  int not_a_handle = 0;
  aclrtEventRecordedStatus state{};
  float ms = 0;
  for (void* bad : {dead_stream, dead_event, allocate(8), static_cast<void*>(&not_a_handle)}) {
    for (const aclError status : {
             aclrtSetCurrentContext(bad),
             aclrtDestroyContext(bad),
             aclrtSynchronizeStream(bad),
             aclrtDestroyStream(bad),
             aclrtDestroyStreamForce(bad),
             aclrtMemsetAsync(&ms, 4, 0, 4, bad),
             aclrtMemcpyAsync(&ms, 4, &not_a_handle, 4, ACL_MEMCPY_DEFAULT, bad),
             aclrtRecordEvent(event, bad),
             aclrtRecordEvent(bad, stream_),
             aclrtResetEvent(event, bad),
             aclrtResetEvent(bad, stream_),
             aclrtStreamWaitEvent(bad, event),
             aclrtStreamWaitEvent(stream_, bad),
             aclrtSynchronizeEvent(bad),
             aclrtQueryEventStatus(bad, &state),
             aclrtEventElapsedTime(&ms, bad, bad),
             aclrtDestroyEvent(bad),
         }) {
      EXPECT_EQ(status, kStale);
    }
  }
  EXPECT_TRUE(fails(aclrtDestroyStream(event), kStale, "not a stream"));
  EXPECT_TRUE(fails(aclrtDestroyEvent(stream_), kStale, "not an event"));
  EXPECT_OK(aclrtDestroyEvent(event));
}

TEST_F(Runtime, ConvertsFloat16) {
  EXPECT_EQ(aclFloatToFloat16(-1.5F), 0xBE00);
  EXPECT_EQ(aclFloat16ToFloat(0x7BFF), 65504.0F);
}

TEST_F(Memory, BlocksAreAlignedAndNotEmpty) {
  for (const std::size_t size : {1, 63, 64, 1000}) {
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(allocate(size)) % 64, 0U);
  }
  void* block = nullptr;
  EXPECT_TRUE(fails(aclrtMalloc(&block, 0, ACL_MEM_MALLOC_HUGE_FIRST), kInvalid, "positive"));
  EXPECT_TRUE(fails(aclrtMallocHost(&block, SIZE_MAX), 207001, "cannot allocate"));
  EXPECT_EQ(block, nullptr);
}

TEST_F(Memory, CopiesAndFillsGoByAddressAlone) {
  auto* const block = static_cast<char*>(upload<char>({1, 2, 3, 4, 5, 6}));
  EXPECT_OK(aclrtMemcpy(block + 1, 5, block, 3, ACL_MEMCPY_DEVICE_TO_HOST));
  EXPECT_OK(aclrtMemset(block + 5, 1, 0x109, 1));
  EXPECT_OK(aclrtMemcpy(nullptr, 0, nullptr, 0, ACL_MEMCPY_DEFAULT));
  EXPECT_THAT(download<char>(block, 6), ElementsAre(1, 1, 2, 3, 5, 9));
}

TEST_F(Memory, RefusesRangesThatAreTooLong) {
  auto* const block = static_cast<char*>(upload<char>({1, 2, 3, 4}));
  char host[64] = {};
  constexpr aclrtMemcpyKind kKind = ACL_MEMCPY_DEFAULT;
  EXPECT_TRUE(fails(aclrtMemcpy(block, 2, host, 3, kKind), kInvalid, "destMax is 2"));
  EXPECT_TRUE(fails(aclrtMemset(block, 2, 0, 3), kInvalid, "maxCount is 2"));
  EXPECT_TRUE(fails(aclrtMemcpy(block, 64, host, 5, kKind), kInvalid, "dst needs 5 bytes"));
  EXPECT_TRUE(fails(aclrtMemcpy(host, 64, block + 2, 3, kKind), kInvalid, "from offset 2"));
  EXPECT_TRUE(fails(aclrtMemset(block + 8, 1, 0, 1), kInvalid, "has 4 bytes"));
  EXPECT_TRUE(fails(aclrtMemset(block + 1, SIZE_MAX, 0, SIZE_MAX), kInvalid, "has 4 bytes"));
  EXPECT_TRUE(fails(aclrtMemcpyAsync(block, 2, host, 3, kKind, stream_), kInvalid, "destMax"));
  EXPECT_TRUE(fails(aclrtMemsetAsync(block, 64, 0, 5, stream_), kInvalid, "has 4 bytes"));
  EXPECT_OK(aclrtSynchronizeStream(stream_));
  EXPECT_THAT(download<char>(block, 4), ElementsAre(1, 2, 3, 4));
}

TEST_F(Memory, RefusesWrongFreesAndUseAfterFree) {
  auto* const block = static_cast<char*>(new_block(64));
  void* host = nullptr;
  EXPECT_OK(aclrtMallocHost(&host, 64));
  EXPECT_TRUE(fails(aclrtFree(host), kInvalid, "from aclrtMalloc"));
  EXPECT_TRUE(fails(aclrtFreeHost(block), kInvalid, "from aclrtMallocHost"));
  EXPECT_TRUE(fails(aclrtFree(block + 1), kInvalid, "not the start"));
  EXPECT_OK(aclrtFreeHost(host));
  EXPECT_OK(aclrtFree(block));

  EXPECT_NE(allocate(64), block);
  EXPECT_TRUE(fails(aclrtFree(block), kInvalid, "already freed"));
  EXPECT_TRUE(fails(aclrtMemset(block + 8, 8, 0, 8), kInvalid, "was freed"));
}

TEST_F(Memory, QueuedWorkKeepsAFreedBlock) {
  constexpr std::size_t kTooLargeToQuarantine = std::size_t{257} << 20;
  void* const block = new_block(kTooLargeToQuarantine);
  char seen = 0;
  Gate gate(stream_);
  EXPECT_OK(aclrtMemsetAsync(block, 1, 42, 1, stream_));
  EXPECT_OK(aclrtMemcpyAsync(&seen, 1, block, 1, ACL_MEMCPY_DEVICE_TO_HOST, stream_));
  EXPECT_OK(aclrtFree(block));
  EXPECT_TRUE(fails(aclrtFree(block), kInvalid, "not the start"));
  gate.open();
  EXPECT_OK(aclrtSynchronizeStream(stream_));
  EXPECT_EQ(seen, 42);
}

}  // namespace
}  // namespace segbin::test
