// Streams and events: order, asynchrony, and errors in queued work.
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <functional>
#include <stdexcept>
#include <thread>
#include <vector>

#include "acl_fixture.h"

namespace segbin::test {
namespace {

constexpr int kTimedOut = 507046;
constexpr int kInternal = 500000;

class Streams : public AclTest {
 protected:
  Streams() { EXPECT_OK(aclrtCreateEvent(&event_)); }
  ~Streams() override { aclrtDestroyEvent(event_); }

  static aclError queue_increment(aclrtStream stream, int* counter) {
    return aclrtLaunchHostFunc(
        stream, [](void* count) { ++*static_cast<int*>(count); }, counter);
  }

  static void queue_failure(aclrtStream stream, const char* message) {
    const auto fail = [](void* text) { throw std::runtime_error(static_cast<const char*>(text)); };
    EXPECT_OK(aclrtLaunchHostFunc(stream, fail, const_cast<char*>(message)));
  }

  bool event_is_complete() const {
    aclrtEventRecordedStatus status{};
    EXPECT_OK(aclrtQueryEventStatus(event_, &status));
    return status == ACL_EVENT_RECORDED_STATUS_COMPLETE;
  }

  aclrtEvent event_ = nullptr;
};

TEST_F(Streams, WorkRunsLaterAndInOrder) {
  for (aclrtStream stream : {stream_, aclrtStream{}}) {
    void* const block = upload<char>({1, 2});
    char source = 3;
    char result[2] = {};
    Gate gate(stream);
    EXPECT_OK(aclrtMemsetAsync(block, 2, 9, 2, stream));
    EXPECT_OK(aclrtMemcpyAsync(block, 2, &source, 1, ACL_MEMCPY_HOST_TO_DEVICE, stream));
    EXPECT_OK(aclrtMemcpyAsync(result, 2, block, 2, ACL_MEMCPY_DEVICE_TO_HOST, stream));
    EXPECT_THAT(download<char>(block, 2), testing::ElementsAre(1, 2));
    source = 4;
    gate.open();
    EXPECT_OK(aclrtSynchronizeStream(stream));
    EXPECT_THAT(result, testing::ElementsAre(4, 9));
  }
}

TEST_F(Streams, OneDoesNotHoldBackAnother) {
  aclrtStream other = nullptr;
  EXPECT_OK(aclrtCreateStreamWithConfig(&other, 0, 1));
  int count = 0;
  const Gate gate(stream_);
  EXPECT_OK(queue_increment(other, &count));
  EXPECT_OK(aclrtSynchronizeStream(other));
  EXPECT_EQ(count, 1);
}

TEST_F(Streams, ATimeoutLosesNoWork) {
  int count = 0;
  Gate gate(stream_);
  EXPECT_OK(queue_increment(stream_, &count));
  EXPECT_TRUE(fails(aclrtSynchronizeStreamWithTimeout(stream_, 0), kTimedOut, "still busy"));
  EXPECT_TRUE(fails(aclrtSynchronizeStreamWithTimeout(stream_, -2), 100000, "but is -2"));
  gate.open();
  EXPECT_OK(aclrtSynchronizeStreamWithTimeout(stream_, INT32_MAX));
  EXPECT_EQ(count, 1);
}

TEST_F(Streams, TheFirstErrorComesBackOnceAndLaterWorkRuns) {
  int count = 0;
  queue_failure(stream_, "first");
  queue_failure(stream_, "second");
  EXPECT_OK(queue_increment(stream_, &count));
  EXPECT_OK(aclrtSynchronizeStream(nullptr));
  EXPECT_TRUE(fails(aclrtSynchronizeStream(stream_), kInternal,
                    "aclrtSynchronizeStream: work queued by aclrtLaunchHostFunc failed: first"));
  EXPECT_EQ(count, 1);
  EXPECT_OK(aclrtSynchronizeStream(stream_));
}

TEST_F(Streams, EveryCallThatWaitsFinishesTheWorkAndReturnsItsError) {
  const auto check = [](aclrtStream stream, const std::function<aclError()>& wait) {
    int count = 0;
    for (int i = 0; i < 100; ++i) EXPECT_OK(queue_increment(stream, &count));
    queue_failure(stream, "broken");
    EXPECT_TRUE(fails(wait(), kInternal, "broken"));
    EXPECT_EQ(count, 100);
  };
  check(stream_, aclrtSynchronizeDevice);
  check(stream_, [&] { return aclrtDestroyStream(stream_); });

  aclrtContext context = nullptr;
  EXPECT_OK(aclrtCreateContext(&context, 0));
  check(new_stream(), [&] { return aclrtDestroyContext(context); });
  EXPECT_OK(aclrtSetDevice(0));
  check(nullptr, [] { return aclrtResetDevice(0); });
}

TEST_F(Streams, AHostFunctionCannotWaitForItself) {
  const auto wait_for_everything = [](void* test) {
    const auto& self = *static_cast<decltype(this)>(test);
    EXPECT_OK(aclrtSetCurrentContext(self.context_));
    for (const aclError status :
         {aclrtSynchronizeStream(self.stream_), aclrtSynchronizeEvent(self.event_),
          aclrtSynchronizeDevice(), aclrtDestroyStream(self.stream_),
          aclrtDestroyContext(self.context_), aclrtResetDevice(0), aclFinalize()}) {
      EXPECT_EQ(status, 207000);
    }
  };
  EXPECT_OK(aclrtLaunchHostFunc(stream_, wait_for_everything, this));
  EXPECT_OK(aclrtSynchronizeStream(stream_));
}

TEST_F(Streams, AnEventOrdersTwoStreams) {
  aclrtStream consumer = new_stream();
  int produced = 0;
  int consumed = 0;
  Gate gate(stream_);
  EXPECT_OK(queue_increment(stream_, &produced));
  EXPECT_OK(aclrtRecordEvent(event_, stream_));
  EXPECT_FALSE(event_is_complete());
  EXPECT_OK(aclrtStreamWaitEvent(consumer, event_));
  EXPECT_OK(aclrtMemcpyAsync(&consumed, 4, &produced, 4, ACL_MEMCPY_DEFAULT, consumer));

  // Nothing that happens to the event afterwards releases the wait.
  EXPECT_OK(aclrtRecordEvent(event_, nullptr));
  EXPECT_OK(aclrtResetEvent(event_, consumer));
  EXPECT_OK(aclrtDestroyEvent(event_));
  EXPECT_EQ(aclrtSynchronizeStreamWithTimeout(consumer, 30), kTimedOut);
  gate.open();
  EXPECT_OK(aclrtSynchronizeStream(consumer));
  EXPECT_EQ(consumed, 1);
}

TEST_F(Streams, AnEventWaitsForEarlierWorkOnly) {
  int count = 0;
  EXPECT_OK(queue_increment(stream_, &count));
  EXPECT_OK(aclrtRecordEvent(event_, stream_));
  queue_failure(stream_, "later");
  Gate gate(stream_);
  EXPECT_OK(aclrtSynchronizeEvent(event_));
  EXPECT_TRUE(event_is_complete());
  EXPECT_EQ(count, 1);

  EXPECT_OK(aclrtRecordEvent(event_, stream_));
  gate.open();
  EXPECT_TRUE(fails(aclrtSynchronizeEvent(event_), kInternal, "later"));
  EXPECT_TRUE(fails(aclrtSynchronizeStream(stream_), kInternal, "later"));
}

TEST_F(Streams, AnEventWithNoRecordHoldsNothingBack) {
  EXPECT_OK(aclrtRecordEvent(event_, stream_));
  EXPECT_OK(aclrtSynchronizeEvent(event_));
  EXPECT_OK(aclrtResetEvent(event_, stream_));
  EXPECT_FALSE(event_is_complete());
  EXPECT_OK(aclrtSynchronizeEvent(event_));
  EXPECT_OK(aclrtStreamWaitEvent(stream_, event_));
  EXPECT_OK(aclrtSynchronizeStream(stream_));
}

TEST_F(Streams, ElapsedTimeRunsBetweenArrivals) {
  aclrtEvent first_queued = nullptr;
  EXPECT_OK(aclrtCreateEventWithFlag(&first_queued, ACL_EVENT_TIME_LINE));
  Gate gate(stream_);
  EXPECT_OK(aclrtRecordEvent(first_queued, stream_));
  EXPECT_OK(aclrtRecordEvent(event_, nullptr));
  EXPECT_OK(aclrtSynchronizeEvent(event_));

  float ms = 0;
  EXPECT_TRUE(fails(aclrtEventElapsedTime(&ms, event_, first_queued), 107000, "end is not"));
  gate.open();
  EXPECT_OK(aclrtSynchronizeEvent(first_queued));
  EXPECT_OK(aclrtEventElapsedTime(&ms, event_, first_queued));
  EXPECT_GT(ms, 0);
  EXPECT_OK(aclrtDestroyEvent(first_queued));
}

TEST_F(Streams, ForceDiscardsWorkAndFailsThoseWhoWaitForIt) {
  aclrtStream stuck = new_stream();
  aclrtStream follower = new_stream();
  int count = 0;
  const Gate gate(stream_);
  EXPECT_OK(aclrtRecordEvent(event_, stream_));
  EXPECT_OK(aclrtStreamWaitEvent(stuck, event_));
  EXPECT_OK(queue_increment(stuck, &count));
  EXPECT_OK(aclrtRecordEvent(event_, stuck));
  EXPECT_OK(aclrtStreamWaitEvent(follower, event_));

  EXPECT_OK(aclrtDestroyStreamForce(stuck));
  EXPECT_EQ(count, 0);
  EXPECT_TRUE(fails(aclrtSynchronizeEvent(event_), 107000, "destroyed by force"));
  EXPECT_TRUE(fails(aclrtSynchronizeStream(follower), 107000, "destroyed by force"));
}

TEST_F(Streams, WorkThatWasAcceptedSurvivesAConcurrentDestroy) {
  int count = 0;
  std::atomic<int> accepted = 0;
  std::vector<std::thread> producers(4);
  for (std::thread& producer : producers) {
    producer = std::thread([&] {
      EXPECT_OK(aclrtSetCurrentContext(context_));
      while (queue_increment(stream_, &count) == ACL_SUCCESS) {
        ++accepted;
        aclrtRecordEvent(event_, stream_);
        EXPECT_OK(aclrtSynchronizeEvent(event_));
      }
    });
  }
  while (accepted < 200) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  EXPECT_OK(aclrtDestroyStream(stream_));
  for (std::thread& producer : producers) producer.join();
  EXPECT_EQ(count, accepted);
}

// Each piece of work queues the next, so the stream is never idle when the program exits.
void keep_busy(void* context) {
  aclrtSetCurrentContext(context);
  aclrtLaunchHostFunc(nullptr, keep_busy, context);
}

TEST_F(Streams, AProgramMayExitWithWorkQueued) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT((keep_busy(context_), std::exit(3)), testing::ExitedWithCode(3), "");
}

}  // namespace
}  // namespace segbin::test
