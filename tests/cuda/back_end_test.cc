// What only the CUDA back end has: devices, streams, graphs, and the edges of its own kernels.
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "cuda/gpu.h"
#include "segbin/segbin.h"
#include "support/checks.h"
#include "support/samples.h"

namespace segbin::test {
namespace {

/// A call's arguments on the current device.
struct OnDevice {
  explicit OnDevice(const TestCall& given)
      : call(given), placed(call, call.out, Edge::kStart), copies(placed.views(), stream) {}

  Tensor run() const { return call.run(copies.views(), {.stream = stream.get()}); }

  Array out() const {
    copies.download_out();
    return placed.out().load();
  }

  TestCall call;
  Stream stream;
  PlacedCall placed;
  DeviceViews copies;
};

/// Ids with the given number of each, shuffled.
Array ids_with_counts(Random& random, const std::vector<int>& counts) {
  std::vector<int> ids;
  for (int id = 0; id < std::ssize(counts); ++id) {
    for (int i = 0; i < counts[id]; ++i) {
      ids.push_back(id);
      std::swap(ids.back(), ids[random.between(0, std::ssize(ids) - 1)]);
    }
  }
  return to_array(ids);
}

TEST(BackEnd, IsReportedByInfo) { EXPECT_TRUE(info().cuda); }

TEST(BackEnd, IsRightForEachArgumentInEachLayout) {
  for (const TestCall& sample : cuda_sample_calls()) {
    std::vector<std::string> arguments{"out"};
    for (const auto& [name, array] : sample.inputs) arguments.push_back(name);
    for (const std::string& argument : arguments) {
      for (const Layout& layout : kUnusualLayouts) {
        TestCall call = sample;
        call.layouts[argument] = layout;
        ASSERT_TRUE(is_right(call));
      }
    }
  }
}

// A group is long from 257 rows, and is then cut into pieces of 256 or taken in tiles.
TEST(BackEnd, SumsGroupsOfEveryLengthAroundAPiece) {
  Random random;
  const Array ids = ids_with_counts(random, {255, 256, 257, 0, 511, 1, 512, 513, 257, 2100, 769});
  for (const DType dtype : {kFloat16, kFloat32, kFloat64, kInt32, kInt64}) {
    for (const int width : {1, 3, 8, 20}) {
      SegmentSum op{random.values(dtype, {ids.size(), width}), ids, 10};
      op.drop = true;
      op.accumulate = random.one_in(2);
      op.out = random.values(dtype, {10, width});
      EXPECT_TRUE(is_right(op));
      op.precise = true;
      EXPECT_TRUE(is_right(op));
    }
  }
}

// Past 48 KiB, a kernel has to ask for its shared memory.
TEST(BackEnd, CountsInTablesOfMoreThanTheUsualSize) {
  Random random;
  const Array ids = random.ids(kInt32, {30'000}, 13'000);
  EXPECT_TRUE(is_right(Bincount{ids}));
  EXPECT_TRUE(is_right(Bincount{.x = ids, .mask = random.mask(kBool, ids.shape())}));
}

TEST(BackEnd, CarriesBetweenTheHalvesOfIntegerWeightsInATable) {
  Random random;
  const Array ids = random.ids(kInt64, {2, 3000}, 3);
  for (const DType dtype : {kInt8, kInt32, kUInt32, kInt64, kUInt64}) {
    const Array weights = random.values(dtype, ids.shape());
    EXPECT_TRUE(is_right(Bincount{.x = ids, .weights = weights, .dtype = kFloat64}));
  }
}

TEST(BackEnd, SumsMoreLongGroupsThanThereAreBlocks) {
  Random random;
  EXPECT_TRUE(is_right(
      SegmentSum{random.values(kFloat64, {1200, 2200}), random.ids(kInt32, {1200}, 2), 2}));
}

TEST(BackEnd, GivesAGroupAPreciseSumThatNoOtherGroupChanges) {
  Random random;
  const Array data = random.values(kFloat64, {3000});
  const auto sum_after = [&](int others) {
    Array ids(kInt32, {3000}, 1);
    for (int row = 2000; row < 3000; ++row) ids.set(row, row < 2000 + others ? 0 : 2);
    const OnDevice on(SegmentSum{.data = data, .ids = ids, .segments = 3, .precise = true});
    return download(on.run(), on.stream)[1];
  };
  for (const int others : {1, 255, 256, 700}) EXPECT_EQ(sum_after(others), sum_after(0));
}

TEST(BackEnd, KeepsExpSegsumAccurateAfterAHugeTermAndAlongALongColumn) {
  for (const DType dtype : {kFloat32, kFloat64}) {
    EXPECT_TRUE(is_right(ExpSegsum{Array::of(dtype, {0, -1e8, -0.5, -0.25})}));
    EXPECT_TRUE(is_right(ExpSegsum{Array(dtype, {1024}, 0.08)}));
  }
}

TEST(BackEndFull, ReachesElementsMoreThan32BitsApart) {
  constexpr std::int64_t kStride = (std::int64_t{1} << 32) + 16;
  const Stream stream;
  const DeviceBytes memory(kStride + 16);
  for (const int row : {0, 1}) {
    require(cudaMemsetAsync(&memory.bytes()[row * kStride], 1 + row, 16, stream.get()));
  }
  const auto rows_of = [&](DType dtype) {
    return TensorView::from_byte_strides(memory.bytes().data(), dtype, {2, 16 / size_of(dtype)},
                                         {kStride, size_of(dtype)})
        .on(Device::cuda());
  };
  const TensorView ids = TensorView(memory.bytes().data(), kUInt8, {2}).on(Device::cuda());
  const Context context{.stream = stream.get()};
  EXPECT_EQ(download(segment_sum(rows_of(kInt32), ids, 2, {}, context), stream).rows(1, 2),
            Array(kInt32, {1, 4}, 0x03030303));
  EXPECT_EQ(download(byte_histogram(rows_of(kUInt8), {}, context), stream).rows(0, 4),
            longs({0, 16, 16, 0}));
}

TEST(BackEnd, RunsInACapturedGraph) {
  Random random;
  const Dims shape{3000};
  const Array ids = random.with_bad_ids(random.ids(kInt32, shape, 9, Ids::kSkewed), 9);
  const Array square = random.uniform(kFloat32, {40, 40}, 0, 1);
  const std::vector<TestCall> calls = {
      SegmentSum{
          .data = random.values(kFloat32, {3000, 4}), .ids = ids, .segments = 9, .drop = true},
      SegmentSum{.data = random.values(kFloat32, shape),
                 .ids = ids,
                 .segments = 9,
                 .precise = true,
                 .drop = true},
      Bincount{.x = ids, .length = 9, .drop = true},
      Bincount{.x = ids, .out = Array(kInt32, {9}, 5), .accumulate = true, .drop = true},
      Bincount{.x = ids, .weights = random.values(kFloat32, shape), .length = 9, .drop = true},
      DenseBincount{ids, 9},
      ByteHistogram{random.values(kUInt8, shape)},
      ExpSegsum{random.uniform(kFloat32, {40}, -1, 0)},
      ExpSegsumBackward{square, square}};
  for (const TestCall& call : calls) {
    const OnDevice on(with_out(call));
    const auto launch = on.stream.capture([&] { on.run(); });
    EXPECT_EQ(on.out(), *on.call.out) << "ran while it was captured: " << call;
    for (int round = 0; round < 2; ++round) {
      on.placed.out().store(*on.call.out);
      on.copies.upload();
      launch();
      EXPECT_TRUE(matches(on.out(), call.expected())) << call;
    }
  }
}

TEST(BackEnd, RefusesToCaptureACallThatWaits) {
  const auto capturing = [](const TestCall& call) {
    return [call] {
      const OnDevice on(call);
      on.stream.capture([&] { on.run(); });
    };
  };
  const Array ids = ints({0, 1});
  EXPECT_TRUE(throws(capturing(with_out(SegmentSum{floats({1, 2}), ids, 2})), kInvalidValue,
                     {"segment_sum", "graph", "drop"}));
  EXPECT_TRUE(throws(capturing(Bincount{.x = ids, .drop = true}), kInvalidValue,
                     {"bincount", "graph", "length"}));
  EXPECT_TRUE(
      throws(capturing(ExpSegsum{floats({1, 2})}), kInvalidValue, {"exp_segsum", "graph", "out"}));
}

TEST(BackEnd, RefusesArraysOnDifferentDevices) {
  for (const TestCall& call : cuda_sample_calls()) {
    const OnDevice on(call);
    for (const Device other : {Device(), Device::cuda(1)}) {
      const std::vector<std::string> words = {call.name, "cuda:0", to_string(other)};
      for (const auto& [name, view] : on.copies.views().inputs) {
        Views views = on.copies.views();
        views.inputs.at(name) = view.on(other);
        EXPECT_TRUE(throws([&] { call.run(views, {}); }, kInvalidDevice, words)) << name;
      }
      Views views = on.copies.views();
      views.out = views.out->on(other);
      EXPECT_TRUE(throws([&] { call.run(views, {}); }, kInvalidDevice, words));
    }
  }
}

TEST(BackEnd, SaysWhichFunctionsHaveNoKernel) {
  for (const TestCall& call : sample_calls()) {
    if (call.has_cuda_kernel) continue;
    const OnDevice on(call);
    EXPECT_TRUE(throws([&] { on.run(); }, kInvalidDevice, {"no CUDA kernel"})) << call;
  }
}

TEST(BackEnd, RunsOnTheArraysDeviceAndLeavesTheCurrentOneAsItWas) {
  int devices = 0;
  require(cudaGetDeviceCount(&devices));
  require(cudaSetDevice(devices - 1));
  const OnDevice on(Bincount{ints({2, 0, 2})});
  require(cudaSetDevice(0));
  const Tensor counts = on.run();
  int current = -1;
  require(cudaGetDevice(&current));
  EXPECT_EQ(current, 0);
  EXPECT_EQ(counts.device(), Device::cuda(devices - 1));

  require(cudaSetDevice(devices - 1));
  EXPECT_EQ(download(counts, on.stream), longs({1, 0, 2}));
  require(cudaSetDevice(0));
  const TensorView absent = on.copies.views().inputs.at("x").on(Device::cuda(devices));
  EXPECT_TRUE(throws([&] { bincount(absent); }, kInvalidDevice, {to_string(absent.device())}));
}

// There are enough ids for CUB's sort, which would take that error for its own.
TEST(BackEnd, NeitherMindsNorClearsTheCallersLastError) {
  Random random;
  const OnDevice on(
      with_out(SegmentSum{random.values(kFloat32, {5000}), random.ids(kInt32, {5000}, 50), 50}));
  const cudaError_t error = cudaSetDevice(-1);
  ASSERT_NE(error, cudaSuccess);
  on.run();
  EXPECT_EQ(cudaGetLastError(), error);
  EXPECT_TRUE(matches(on.out(), on.call.expected()));
}

TEST(BackEnd, FindsALengthWithTheCallersAllocator) {
  const OnDevice on(Bincount{ints({2, 0, 2})});
  DeviceAllocator allocator(on.stream);
  on.call.plan(on.copies.views(), {.allocator = &allocator, .stream = on.stream.get()});
  EXPECT_EQ(allocator.sizes.size(), 1);
}

TEST(BackEnd, RunsOnTheDefaultStream) {
  const OnDevice on(with_out(SegmentSum{floats({1, 2, 4}), ints({1, 0, 1}), 2}));
  on.stream.wait();
  on.call.run(on.copies.views(), {});
  require(cudaStreamSynchronize(nullptr));
  EXPECT_EQ(on.out(), floats({2, 5}));
}

TEST(BackEnd, LeavesOutAsItWasWhenTheWorkspaceIsTooSmall) {
  for (const TestCall& call : cuda_sample_calls()) {
    const OnDevice on(call);
    Context context{.stream = on.stream.get()};
    const std::size_t needed = call.plan(on.copies.views(), context).scratch_bytes;
    if (needed == 0) continue;
    const DeviceBytes workspace(needed - 1);
    context.workspace = workspace.bytes();
    EXPECT_TRUE(throws([&] { call.run(on.copies.views(), context); }, kWorkspaceTooSmall));
    EXPECT_EQ(on.out(), *call.out);
  }
}

}  // namespace
}  // namespace segbin::test
