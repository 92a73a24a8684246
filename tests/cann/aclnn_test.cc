// The two-phase operators. The kernels have tests of their own; these check the way to them.
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <memory>
#include <random>
#include <vector>

#include "acl_fixture.h"
#include "aclnnop/aclnn_ops_math.h"
#include "segbin/segbin.h"

namespace segbin::test {
namespace {

using testing::ElementsAre;
using Ints = std::vector<std::int64_t>;
using Floats = std::vector<float>;

constexpr int kNull = 161001;
constexpr int kInvalid = 161002;
constexpr float kInf = std::numeric_limits<float>::infinity();

struct View {
  Ints strides = {};
  std::int64_t offset = 0;
  Ints storage = {};
  aclFormat format = ACL_FORMAT_ND;
};

class Aclnn : public AclTest {
 protected:
  ~Aclnn() override {
    for (const aclTensor* created : tensors_) aclDestroyTensor(created);
  }

  aclTensor* tensor(void* data, const Ints& shape, aclDataType dtype = ACL_FLOAT,
                    const View& view = {}) {
    return tensors_.emplace_back(aclCreateTensor(
        shape.data(), shape.size(), dtype, view.strides.empty() ? nullptr : view.strides.data(),
        view.offset, view.format, view.storage.data(), view.storage.size(), data));
  }

  int plan_segsum(const aclTensor* self, aclTensor* out) {
    return aclnnExpSegsumGetWorkspaceSize(self, out, &size_, &executor_);
  }

  int plan_backward(const aclTensor* grad, const aclTensor* y, aclTensor* out) {
    return aclnnExpSegsumBackwardGetWorkspaceSize(grad, y, out, &size_, &executor_);
  }

  int plan_counts(const aclTensor* self, const aclTensor* weights, int minlength, aclTensor* out) {
    return aclnnBincountGetWorkspaceSize(self, weights, minlength, out, &size_, &executor_);
  }

  /// Phase two, with a workspace of exactly the size asked for.
  int launch(decltype(aclnnExpSegsum) phase_two) {
    return phase_two(allocate(size_), size_, executor_, stream_);
  }

  void run(decltype(aclnnExpSegsum) phase_two) {
    EXPECT_OK(launch(phase_two));
    EXPECT_OK(aclrtSynchronizeStream(stream_));
  }

  // Both operators must give the very bits that segbin's own functions give.
  template <typename T>
  void check_segsum_and_backward(aclDataType dtype, const Ints& shape) {
    Ints square = shape;
    square.push_back(shape.back());
    std::mt19937 random(1);
    const auto sample = [&](const Ints& dims) {
      std::vector<T> values(TensorView(nullptr, dtype_of<T>(), dims).size());
      for (T& value : values) value = T(static_cast<double>(random() % 1000) / -2000);
      return values;
    };
    const auto expect_bits = [](const void* actual, const Tensor& expected) {
      EXPECT_EQ(std::memcmp(actual, expected.data(), expected.size() * sizeof(T)), 0);
    };
    const std::vector<T> x = sample(shape);
    const std::vector<T> grad = sample(square);
    void* const y = allocate(grad.size() * sizeof(T));
    void* const dx = allocate(x.size() * sizeof(T));

    EXPECT_OK(plan_segsum(tensor(upload(x), shape, dtype), tensor(y, square, dtype)));
    EXPECT_OK(launch(aclnnExpSegsum));
    EXPECT_OK(plan_backward(tensor(upload(grad), square, dtype), tensor(y, square, dtype),
                            tensor(dx, shape, dtype)));
    run(aclnnExpSegsumBackward);

    const Tensor expected = exp_segsum({x, shape});
    expect_bits(y, expected);
    expect_bits(dx, exp_segsum_backward({grad, square}, expected));
  }

  std::uint64_t size_ = 0;
  aclOpExecutor* executor_ = nullptr;

 private:
  std::vector<aclTensor*> tensors_;
};

TEST_F(Aclnn, DescriptorsGiveBackWhatTheyWereGiven) {
  const auto read = [](auto getter, const aclTensor* source) {
    std::int64_t* values = nullptr;
    std::uint64_t count = 0;
    EXPECT_EQ(getter(source, nullptr, &count), kNull);
    EXPECT_EQ(getter(source, &values, nullptr), kNull);
    EXPECT_EQ(getter(nullptr, &values, &count), kNull);
    EXPECT_OK(getter(source, &values, &count));
    const std::unique_ptr<std::int64_t[]> owner(values);
    return Ints(values, values + count);
  };
  const aclTensor* const view = tensor(nullptr, {2, 3}, ACL_BF16, {{1, 4}, 5, {99}, ACL_FORMAT_NC});
  EXPECT_THAT(read(aclGetViewShape, view), ElementsAre(2, 3));
  EXPECT_THAT(read(aclGetViewStrides, view), ElementsAre(1, 4));
  EXPECT_THAT(read(aclGetStorageShape, view), ElementsAre(99));
  EXPECT_THAT(read(aclGetViewStrides, tensor(nullptr, {2, 3, 4})), ElementsAre(12, 4, 1));
  EXPECT_THAT(read(aclGetViewShape, tensor(nullptr, {})), ElementsAre());

  std::int64_t offset = 0;
  aclDataType dtype{};
  aclFormat format{};
  EXPECT_OK(aclGetViewOffset(view, &offset));
  EXPECT_OK(aclGetDataType(view, &dtype));
  EXPECT_OK(aclGetFormat(view, &format));
  EXPECT_EQ(offset, 5);
  EXPECT_EQ(dtype, aclDataType::ACL_BF16);
  EXPECT_EQ(format, aclFormat::ACL_FORMAT_NC);
  EXPECT_EQ(aclGetViewOffset(view, nullptr), kNull);
  EXPECT_EQ(aclGetDataType(view, nullptr), kNull);
  EXPECT_EQ(aclGetFormat(view, nullptr), kNull);

  EXPECT_OK(aclDestroyTensor(view));
  EXPECT_TRUE(fails(aclDestroyTensor(view), kInvalid, "tensor was destroyed"));
  EXPECT_TRUE(fails(aclGetFormat(view, &format), kInvalid, "tensor was destroyed"));
  EXPECT_TRUE(fails(aclDestroyTensor(nullptr), kNull, "tensor is null"));
}

TEST_F(Aclnn, ImpossibleDescriptorsAreNull) {
  const auto expect_null = [](const aclTensor* created, const char* words) {
    EXPECT_EQ(created, nullptr);
    EXPECT_THAT(recent_message(), testing::HasSubstr(words));
  };
  expect_null(tensor(nullptr, {2, -1}), "viewDims may not be negative, but is (2, -1)");
  expect_null(tensor(nullptr, {2}, ACL_FLOAT, {.strides = {-1}}), "stride may not be negative");
  expect_null(tensor(nullptr, {2}, ACL_FLOAT, {.offset = -1}), "offset may not be negative");
  expect_null(tensor(nullptr, {2}, ACL_FLOAT, {.storage = {-2}}), "storageDims may not");
  expect_null(tensor(nullptr, Ints(17, 1)), "at most 16 axes");
  expect_null(tensor(nullptr, {1LL << 40, 1LL << 40}), "too large");
  expect_null(tensor(nullptr, {3}, ACL_FLOAT, {.strides = {INT64_MAX}}), "too large");
  expect_null(tensor(nullptr, {3}, ACL_FLOAT, {.offset = INT64_MAX}), "too large");
  expect_null(
      aclCreateTensor(nullptr, 2, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, nullptr, 0, nullptr),
      "viewDims is null");
}

TEST_F(Aclnn, SegsumAndItsGradientMatchSegbin) {
  for (const Ints& shape : {Ints{2, 3, 1}, Ints{1, 2, 3, 37}, Ints{2, 4, 300}}) {
    SCOPED_TRACE(testing::PrintToString(shape));
    check_segsum_and_backward<float>(ACL_FLOAT, shape);
    check_segsum_and_backward<Float16>(ACL_FLOAT16, shape);
    check_segsum_and_backward<BFloat16>(ACL_BF16, shape);
  }
}

TEST_F(Aclnn, SegsumReadsAndWritesStridedViews) {
  void* const x = upload<float>({9, 0, 9, -1, 9, -2});
  void* const y = upload(Floats(14, 7));
  // The output is transposed, with a gap after each column. PyTorch labels the axes like this.
  EXPECT_OK(
      plan_segsum(tensor(x, {1, 1, 3}, ACL_FLOAT, {{6, 6, 2}, 1, {6}, ACL_FORMAT_NCL}),
                  tensor(y, {1, 1, 3, 3}, ACL_FLOAT, {{12, 12, 1, 4}, 2, {14}, ACL_FORMAT_NCHW})));
  run(aclnnExpSegsum);
  const Floats expected{7, 7, 1, std::exp(-1.F), std::exp(-3.F), 7, 0, 1, std::exp(-2.F), 7, 0,
                        0, 1, 7};
  EXPECT_THAT(download<float>(y, 14), testing::Pointwise(testing::FloatNear(1e-6F), expected));
}

TEST_F(Aclnn, EmptyTensorsNeedNoMemory) {
  for (const Ints& shape : {Ints{0, 2, 3, 3}, Ints{2, 2, 0, 0}}) {
    aclTensor* const x = tensor(nullptr, {shape.begin(), shape.end() - 1});
    aclTensor* const y = tensor(nullptr, shape);
    EXPECT_OK(plan_segsum(x, y));
    EXPECT_EQ(size_, 0U);
    run(aclnnExpSegsum);
    EXPECT_OK(plan_backward(y, y, x));
    EXPECT_EQ(size_, 0U);
    run(aclnnExpSegsumBackward);
  }
}

TEST_F(Aclnn, PhaseOneRefusesNulls) {
  aclTensor* const x = tensor(nullptr, {1, 1, 2});
  aclTensor* const y = tensor(nullptr, {1, 1, 2, 2});
  EXPECT_TRUE(fails(plan_segsum(nullptr, y), kNull, "GetWorkspaceSize: self is null"));
  EXPECT_TRUE(fails(plan_segsum(x, nullptr), kNull, "out is null"));
  EXPECT_TRUE(fails(aclnnExpSegsumGetWorkspaceSize(x, y, nullptr, &executor_), kNull, "Size is"));
  EXPECT_TRUE(fails(aclnnExpSegsumGetWorkspaceSize(x, y, &size_, nullptr), kNull, "executor is"));
  EXPECT_TRUE(fails(plan_backward(y, nullptr, x), kNull, "gradSelf is null"));
  EXPECT_TRUE(fails(plan_counts(nullptr, nullptr, 0, x), kNull, "self is null"));
  EXPECT_EQ(executor_, nullptr);
}

TEST_F(Aclnn, SegsumKeepsToWhatCannAllows) {
  const Ints shape{1, 1, 2};
  aclTensor* const x = tensor(nullptr, shape);
  aclTensor* const y = tensor(nullptr, {1, 1, 2, 2});
  const auto expect_invalid = [](int status, const char* words) {
    EXPECT_TRUE(fails(status, kInvalid, words)) << "wanted: " << words;
  };
  expect_invalid(plan_segsum(tensor(nullptr, shape, ACL_DOUBLE), y),
                 "self must be float32, float16 or bfloat16, but is float64");
  expect_invalid(plan_segsum(tensor(nullptr, shape, ACL_COMPLEX64), y), "aclDataType 16");
  expect_invalid(plan_segsum(tensor(nullptr, shape, ACL_FLOAT16), y), "float16");
  expect_invalid(plan_segsum(tensor(nullptr, {1, 2}), tensor(nullptr, {1, 2, 2})),
                 "self must have rank 3 or 4, but has shape (1, 2)");
  expect_invalid(plan_segsum(tensor(nullptr, Ints(5, 1)), tensor(nullptr, Ints(6, 1))), "rank");
  expect_invalid(plan_segsum(x, tensor(nullptr, {1, 1, 2, 3})),
                 "Size: out must have shape (1, 1, 2, 2), got (1, 1, 2, 3)");
  expect_invalid(
      plan_segsum(tensor(nullptr, shape, ACL_FLOAT, {.format = ACL_FORMAT_FRACTAL_NZ}), y),
      "aclFormat 29");
  expect_invalid(plan_segsum(tensor(nullptr, shape, ACL_FLOAT, {.offset = 1, .storage = {2}}), y),
                 "reaches element 2 of a storage of shape (2,)");
  expect_invalid(plan_backward(x, x, tensor(nullptr, {1, 1})), "gradOutput must have rank 4 or 5");
  expect_invalid(plan_backward(y, tensor(nullptr, {1, 1, 3, 3}), x),
                 "gradOutput must have the shape of gradSelf, (1, 1, 3, 3)");
  expect_invalid(plan_backward(y, y, tensor(nullptr, {1, 1, 3})), "gradInput must have shape");

  void* const shared = allocate(64);
  expect_invalid(plan_segsum(tensor(shared, shape), tensor(shared, {1, 1, 2, 2})),
                 "out must not overlap self");
  EXPECT_OK(aclDestroyTensor(x));
  expect_invalid(plan_segsum(x, y), "self was destroyed");
}

TEST_F(Aclnn, BincountCountsAndSumsWeights) {
  aclTensor* const ids = tensor(upload<std::int8_t>({2, 0, 2}), {3}, ACL_INT8);
  void* const out = upload(Ints(4, -1));
  EXPECT_OK(plan_counts(ids, nullptr, 4, tensor(out, {4}, ACL_INT64)));
  run(aclnnBincount);
  EXPECT_THAT(download<std::int64_t>(out, 4), ElementsAre(1, 0, 2, 0));

  EXPECT_OK(
      plan_counts(ids, tensor(upload<float>({0.5, 4, 2}), {3}), 0, tensor(out, {3}, ACL_DOUBLE)));
  run(aclnnBincount);
  EXPECT_THAT(download<double>(out, 3), ElementsAre(4, 0, 2.5));

  aclTensor* const flags = tensor(upload<char>({1, 0, 1}), {3}, ACL_BOOL);
  EXPECT_OK(plan_counts(ids, flags, 0, tensor(out, {3})));
  run(aclnnBincount);
  EXPECT_THAT(download<float>(out, 3), ElementsAre(0, 0, 2));

  EXPECT_OK(plan_counts(tensor(nullptr, {0}, ACL_INT64), nullptr, 3, tensor(out, {3}, ACL_INT32)));
  run(aclnnBincount);
  EXPECT_THAT(download<std::int32_t>(out, 3), ElementsAre(0, 0, 0));
}

TEST_F(Aclnn, BincountKeepsToWhatCannAllows) {
  aclTensor* const ids = tensor(nullptr, {3}, ACL_INT32);
  aclTensor* const out = tensor(nullptr, {4}, ACL_INT64);
  const auto expect_invalid = [&](aclTensor* self, aclTensor* weights, int minlength,
                                  const char* words) {
    EXPECT_TRUE(fails(plan_counts(self, weights, minlength, out), kInvalid, words)) << words;
  };
  expect_invalid(tensor(nullptr, {3}, ACL_UINT16), nullptr, 0, "but is uint16");
  expect_invalid(tensor(nullptr, {1, 3}, ACL_INT32), nullptr, 0, "self must have rank 1");
  expect_invalid(ids, tensor(nullptr, {3}, ACL_BF16), 0, "but is bfloat16");
  expect_invalid(ids, tensor(nullptr, {2}, ACL_INT32), 0,
                 "weights must have the shape of self, (3,)");
  expect_invalid(ids, tensor(nullptr, {3}, ACL_FLOAT), 0, "int64");
  expect_invalid(ids, nullptr, 5, "minlength must be at most the last axis of out");
  expect_invalid(ids, nullptr, -1, "minlength");
}

TEST_F(Aclnn, ABadIdFailsWhenTheStreamGetsThere) {
  for (const std::int32_t bad : {-7, 2}) {
    void* const ids = upload<std::int32_t>({0, 1});
    void* const out = upload<std::int32_t>({5, 5});
    const std::int32_t later[] = {0, bad};
    EXPECT_OK(plan_counts(tensor(ids, {2}, ACL_INT32), nullptr, 0, tensor(out, {2}, ACL_INT32)));
    Gate gate(stream_);
    EXPECT_OK(aclrtMemcpyAsync(ids, 8, later, 8, ACL_MEMCPY_HOST_TO_DEVICE, stream_));
    EXPECT_OK(launch(aclnnBincount));
    gate.open();
    EXPECT_TRUE(fails(aclrtSynchronizeStream(stream_), 100000,
                      "queued by aclnnBincount failed: self[1] must "));
    EXPECT_THAT(download<std::int32_t>(out, 2), ElementsAre(5, 5));
  }
}

// A weighted count, for it needs a workspace: float32 sums are carried in float64.
class Executors : public Aclnn {
 protected:
  Executors() { EXPECT_OK(plan_counts(ids_, weights_, 0, out_)); }
  ~Executors() override { aclDestroyAclOpExecutor(executor_); }

  void* sums_ = upload<float>({7, 7});
  aclTensor* ids_ = tensor(upload<std::int32_t>({1, 0, 1}), {3}, ACL_INT32);
  aclTensor* weights_ = tensor(upload<float>({1, 2, 4}), {3});
  aclTensor* out_ = tensor(sums_, {2});
};

TEST_F(Executors, RunOnceAndOutliveTheirDescriptors) {
  for (const aclTensor* used : {ids_, weights_, out_}) EXPECT_OK(aclDestroyTensor(used));
  run(aclnnBincount);
  EXPECT_THAT(download<float>(sums_, 2), ElementsAre(2, 5));
  EXPECT_TRUE(fails(launch(aclnnBincount), kInvalid, "already run"));
  EXPECT_TRUE(fails(aclSetAclOpExecutorRepeatable(executor_), kInvalid, "already run"));
  EXPECT_TRUE(fails(aclDestroyAclOpExecutor(executor_), kInvalid, "already run"));
}

TEST_F(Executors, SurviveARefusedLaunch) {
  ASSERT_GT(size_, 0U);
  void* const workspace = allocate(size_);
  const auto attempt = [&](void* memory, std::uint64_t size) {
    return aclnnBincount(memory, size, executor_, stream_);
  };
  EXPECT_TRUE(fails(attempt(workspace, size_ - 1), kInvalid, "workspaceSize must be at least"));
  EXPECT_TRUE(fails(attempt(nullptr, size_), kNull, "workspace is null"));
  EXPECT_TRUE(fails(attempt(allocate(size_ - 1), size_), kInvalid, "workspace needs"));
  EXPECT_TRUE(fails(aclnnBincount(workspace, size_, nullptr, stream_), kNull, "executor is null"));
  EXPECT_TRUE(fails(aclnnBincount(workspace, size_, executor_, context_), 361001, "not a stream"));
  EXPECT_TRUE(fails(launch(aclnnExpSegsum), kInvalid, "was made for aclnnBincount"));
  EXPECT_OK(aclrtSynchronizeStream(stream_));
  EXPECT_THAT(download<float>(sums_, 2), ElementsAre(7, 7));

  run(aclnnBincount);
  EXPECT_THAT(download<float>(sums_, 2), ElementsAre(2, 5));
}

TEST_F(Executors, RebindingLeavesQueuedRunsAlone) {
  void* const other_sums = allocate(8);
  EXPECT_OK(aclSetAclOpExecutorRepeatable(executor_));
  Gate gate(stream_);
  EXPECT_OK(launch(aclnnBincount));
  EXPECT_OK(aclSetInputTensorAddr(executor_, 1, weights_, upload<float>({8, 16, 32})));
  EXPECT_OK(aclSetOutputTensorAddr(executor_, 0, out_, other_sums));
  EXPECT_OK(launch(aclnnBincount));
  EXPECT_OK(aclDestroyAclOpExecutor(executor_));
  EXPECT_THAT(download<float>(sums_, 2), ElementsAre(7, 7));
  gate.open();
  EXPECT_OK(aclrtSynchronizeStream(stream_));
  EXPECT_THAT(download<float>(sums_, 2), ElementsAre(2, 5));
  EXPECT_THAT(download<float>(other_sums, 2), ElementsAre(16, 40));
}

TEST_F(Executors, RefuseWrongRebinding) {
  auto* const block = static_cast<char*>(allocate(64));
  EXPECT_TRUE(fails(aclSetInputTensorAddr(executor_, 0, ids_, block), kInvalid, "not repeatable"));
  EXPECT_OK(aclSetAclOpExecutorRepeatable(executor_));
  EXPECT_TRUE(fails(aclSetInputTensorAddr(executor_, 2, ids_, block), kInvalid, "less than 2"));
  EXPECT_TRUE(fails(aclSetOutputTensorAddr(executor_, 1, out_, block), kInvalid, "less than 1"));
  EXPECT_TRUE(fails(aclSetInputTensorAddr(executor_, 0, out_, block), kInvalid, "view as self"));
  EXPECT_TRUE(fails(aclSetInputTensorAddr(executor_, 0, ids_, block + 16), kInvalid, "of 32"));
  EXPECT_TRUE(fails(aclSetInputTensorAddr(executor_, 0, ids_, nullptr), kNull, "addr is null"));
  EXPECT_EQ(aclSetInputTensorAddr(nullptr, 0, ids_, block), 561103);
  EXPECT_EQ(aclSetOutputTensorAddr(executor_, 0, nullptr, block), 561103);
  EXPECT_EQ(aclSetAclOpExecutorRepeatable(nullptr), 561103);
  EXPECT_EQ(aclDestroyAclOpExecutor(nullptr), 561103);
}

TEST_F(Executors, CheckNewAddressesAtLaunch) {
  EXPECT_OK(aclSetAclOpExecutorRepeatable(executor_));
  const auto launch_with_weights = [&](void* weights, void* workspace) {
    EXPECT_OK(aclSetInputTensorAddr(executor_, 1, weights_, weights));
    return aclnnBincount(workspace, size_, executor_, stream_);
  };
  void* const workspace = allocate(size_ + 12);
  void* const freed = new_block(12);
  EXPECT_OK(aclrtFree(freed));
  EXPECT_TRUE(fails(launch_with_weights(freed, workspace), kInvalid, "was freed"));
  EXPECT_TRUE(fails(launch_with_weights(allocate(11), workspace), kInvalid, "weights needs 12"));
  EXPECT_TRUE(fails(launch_with_weights(workspace, workspace), kInvalid, "overlaps weights"));
  void* const shared = allocate(12);
  EXPECT_OK(aclSetOutputTensorAddr(executor_, 0, out_, shared));
  EXPECT_TRUE(fails(launch_with_weights(shared, workspace), kInvalid, "overlap"));
}

TEST_F(Aclnn, RefusesAnOffsetPastTheBlock) {
  const auto launch_at = [&](std::int64_t self_offset, std::int64_t out_offset) {
    EXPECT_OK(
        plan_segsum(tensor(upload<float>({0, 0}), {1, 1, 1}, ACL_FLOAT, {.offset = self_offset}),
                    tensor(allocate(8), {1, 1, 1, 1}, ACL_FLOAT, {.offset = out_offset})));
    const int status = launch(aclnnExpSegsum);
    if (status != 0) aclDestroyAclOpExecutor(executor_);
    return status;
  };
  EXPECT_OK(launch_at(1, 1));
  for (const std::int64_t offset : Ints{2, std::int64_t{1} << 40}) {
    EXPECT_TRUE(fails(launch_at(offset, 0), kInvalid, "self needs"));
    EXPECT_TRUE(fails(launch_at(0, offset), kInvalid, "out needs"));
  }
}

TEST_F(Aclnn, AddressesMayComeAfterPhaseOne) {
  aclTensor* const x = tensor(nullptr, {1, 1, 2}, ACL_FLOAT, {.offset = 1});
  aclTensor* const y = tensor(nullptr, {1, 1, 2, 2});
  EXPECT_OK(plan_segsum(x, y));
  EXPECT_OK(aclSetAclOpExecutorRepeatable(executor_));
  EXPECT_TRUE(fails(launch(aclnnExpSegsum), kNull, "the data of self is null"));

  void* const result = allocate(16);
  EXPECT_OK(aclSetInputTensorAddr(executor_, 0, x, upload<float>({0, 0, -kInf})));
  EXPECT_OK(aclSetOutputTensorAddr(executor_, 0, y, result));
  run(aclnnExpSegsum);
  EXPECT_THAT(download<float>(result, 4), ElementsAre(1, 0, 0, 1));
  EXPECT_OK(aclDestroyAclOpExecutor(executor_));
}

TEST_F(Aclnn, TheWorkspaceSufficesThoughTheThreadCountChanges) {
  constexpr int kCount = 1 << 20;
  const int threads = get_num_threads();
  void* const out = allocate(8);
  set_num_threads(1);
  EXPECT_OK(plan_counts(tensor(upload(Ints(kCount, 1)), {kCount}, ACL_INT64), nullptr, 0,
                        tensor(out, {2}, ACL_INT32)));
  set_num_threads(8);
  run(aclnnBincount);
  set_num_threads(threads);
  EXPECT_THAT(download<std::int32_t>(out, 2), ElementsAre(0, kCount));
}

}  // namespace
}  // namespace segbin::test
