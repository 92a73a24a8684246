#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstddef>
#include <future>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "acl/acl.h"

#define EXPECT_OK(call) EXPECT_EQ(call, 0) << segbin::test::recent_message()

namespace segbin::test {

inline std::string recent_message() {
  const char* const message = aclGetRecentErrMsg();
  return message ? message : "";
}

/// Whether a call returned `expected`, and left a message that contains `words`.
inline testing::AssertionResult fails(int status, int expected, const std::string& words) {
  const std::string message = recent_message();
  if (status == expected && message.find(words) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "status " << status << ", message: " << message;
}

/// Holds a stream still until it is opened, so that no test depends on timing.
class Gate {
 public:
  /// Returns once the stream has arrived.
  explicit Gate(aclrtStream stream) {
    const auto hold = [](void* argument) {
      Gate& gate = *static_cast<Gate*>(argument);
      const std::future<void> opened = gate.opened_.get_future();
      std::promise<void>(std::move(gate.arrived_)).set_value();  // The gate may be gone after this.
      opened.wait();
    };
    const std::future<void> arrived = arrived_.get_future();
    if (aclrtLaunchHostFunc(stream, hold, this) != 0) throw std::runtime_error(recent_message());
    arrived.wait();
  }

  void open() { opened_.set_value(); }

 private:
  std::promise<void> arrived_;
  std::promise<void> opened_;  // Its destructor opens the gate too.
};

/// Gives each test a context and a stream, and frees its memory.
class AclTest : public testing::Test {
 protected:
  AclTest() {
    aclGetRecentErrMsg();
    EXPECT_OK(aclrtCreateContext(&context_, 0));
    stream_ = new_stream();
  }

  ~AclTest() override {
    EXPECT_OK(aclrtDestroyContext(context_));
    for (void* block : blocks_) EXPECT_OK(aclrtFree(block));
  }

  static aclrtStream new_stream() {
    aclrtStream stream = nullptr;
    EXPECT_OK(aclrtCreateStream(&stream));
    return stream;
  }

  /// The caller frees it.
  static void* new_block(std::size_t size) {
    void* block = nullptr;
    EXPECT_OK(aclrtMalloc(&block, size, ACL_MEM_MALLOC_HUGE_FIRST));
    return block;
  }

  /// Null for a size of 0.
  void* allocate(std::size_t size) {
    return size == 0 ? nullptr : blocks_.emplace_back(new_block(size));
  }

  template <typename T>
  void* upload(const std::vector<T>& values) {
    const std::size_t size = values.size() * sizeof(T);
    void* const block = allocate(size);
    EXPECT_OK(aclrtMemcpy(block, size, values.data(), size, ACL_MEMCPY_HOST_TO_DEVICE));
    return block;
  }

  template <typename T>
  static std::vector<T> download(const void* block, std::size_t count) {
    std::vector<T> values(count);
    const std::size_t size = count * sizeof(T);
    EXPECT_OK(aclrtMemcpy(values.data(), size, block, size, ACL_MEMCPY_DEVICE_TO_HOST));
    return values;
  }

  aclrtContext context_ = nullptr;
  aclrtStream stream_ = nullptr;

 private:
  std::vector<void*> blocks_;
};

}  // namespace segbin::test
