// The rules that hold for every operator: layouts, `out`, scratch memory, float modes and threads.
#include <gtest/gtest.h>

#include <cfenv>
#include <filesystem>
#include <fstream>
#include <future>
#include <set>
#include <string>
#include <vector>

#ifdef __SSE__
#include <xmmintrin.h>
#endif

#include "segbin/segbin.h"
#include "support/checks.h"
#include "support/samples.h"
#include "support/segment_calls.h"
#include "support/stress_calls.h"

namespace segbin::test {
namespace {

/// The functions in include/segbin/ that take a `Context`, each plan counting as its function.
std::set<std::string> declared_operators() {
  std::set<std::string> names;
  for (const auto& header : std::filesystem::directory_iterator(SEGBIN_HEADER_DIR)) {
    std::ifstream file(header.path());
    for (std::string statement; std::getline(file, statement, ';');) {
      const std::size_t start = statement.find("\nSEGBIN_API ");
      if (start == std::string::npos || statement.find("Context&", start) == std::string::npos) {
        continue;
      }
      const std::string head = statement.substr(0, statement.find('(', start));
      const std::string name = head.substr(head.find_last_of(" \n") + 1);
      names.insert(name.starts_with("plan_") ? name.substr(5) : name);
    }
  }
  return names;
}

TEST(EveryOperator, IsInTheOneList) {
  std::set<std::string> listed;
  for (const TestCall& call : calls_of_size(3, 2)) listed.insert(call.name);
  std::set<std::string> declared = declared_operators();
  declared.insert({"Bins", "Combiner", "Graph", "Segments"});
  EXPECT_EQ(listed, declared);
}

TEST(EveryOperator, IsRightOnOneToEightThreads) {
  for (const TestCall& call : sample_calls()) EXPECT_TRUE(is_right(call, Configs::kAll));
}

TEST(EveryOperator, GivesTheSameBitsForEachArgumentInEachLayout) {
  const ScopedTuning scope;
  for (const TestCall& sample : sample_calls()) {
    const Expected dense(sample.result());
    std::vector<std::string> arguments{"out"};
    for (const auto& [name, array] : sample.inputs) arguments.push_back(name);
    for (const std::string& argument : arguments) {
      for (const Layout& layout : kUnusualLayouts) {
        TestCall call = with_out(sample);
        call.layouts[argument] = layout;
        const PlacedCall placed(call, call.out, Edge::kEnd);
        call.run(placed.views(), {.threads = 3});
        EXPECT_TRUE(matches(placed.out().load(), dense)) << call;
        EXPECT_TRUE(placed.out().gaps_are_intact()) << call;
      }
    }
  }
}

TEST(EveryOperator, GivesTheSameBitsForBroadcastInputs) {
  for (const TestCall& sample : sample_calls()) {
    for (const auto& [name, array] : sample.inputs) {
      for (int axis = 0; axis < array.shape().size(); ++axis) {
        TestCall call = sample;
        call.inputs.at(name) = repeated_along(array, axis);
        call.layouts[name].broadcast = true;
        const PlacedCall placed(call, call.out, Edge::kEnd);
        EXPECT_TRUE(matches(to_array(call.run(placed.views(), {})), Expected(call.result())))
            << call;
      }
    }
  }
}

TEST(EveryOperator, ReachesElementsMoreThan32BitsApart) {
  constexpr std::int64_t kReach = 1LL << 35;
  const GuardedPages pages(kReach);
  const auto spread = [&](const Array& array) {
    Dims strides = view_of(array).byte_strides();
    strides[0] = kReach / array.shape()[0] / 64 * 64;
    const auto view = MutableTensorView::from_byte_strides(pages.bytes().data(), array.dtype(),
                                                           array.shape(), strides);
    for (std::int64_t i = 0; i < array.size(); ++i) {
      std::copy(array.address(i), array.address(i + 1),
                pages.bytes().data() + byte_offset(view, i));
    }
    return view;
  };
  for (const TestCall& call : sample_calls()) {
    for (const auto& [name, array] : call.inputs) {
      if (array.shape()[0] > 200) continue;  // Each row takes a page.
      const PlacedCall placed(call, call.out, Edge::kEnd);
      Views views = placed.views();
      views.inputs.at(name) = spread(array);
      EXPECT_TRUE(matches(to_array(call.run(views, {})), Expected(call.result()))) << call;
    }
  }
}

TEST(EveryOperator, RefusesAnOutOfTheWrongShapeOrDType) {
  for (const TestCall& sample : sample_calls()) {
    TestCall call = with_out(sample);
    const Array right = *call.out;
    Dims longer = right.shape();
    longer.push_back(1);
    call.out = right.reshaped(longer);
    EXPECT_TRUE(is_refused(call, kInvalidShape, {"out", to_string(longer)}));
    call.out = Array(kUInt16, right.shape(), 77);
    EXPECT_TRUE(is_refused(call, kInvalidDType, {"uint16"}));
  }
}

TEST(EveryOperator, RefusesAnyOneArgumentOnAGpu) {
  for (const TestCall& sample : sample_calls()) {
    const TestCall call = with_out(sample);
    const PlacedCall placed(call, call.out, Edge::kEnd);
    for (const auto& [name, view] : placed.views().inputs) {
      Views views = placed.views();
      views.inputs.at(name) = view.on(Device::cuda());
      EXPECT_TRUE(throws([&] { call.run(views, {}); }, kInvalidDevice, {"cuda:0"})) << call;
    }
    Views views = placed.views();
    views.out = views.out->on(Device::cuda());
    EXPECT_TRUE(throws([&] { call.run(views, {}); }, kInvalidDevice, {"cuda:0"})) << call;
  }
}

// Apart from its operator's other tests, as a GPU does not wait to hear of this.
TEST(ByteHistogram, RefusesACountThatInt64CannotHold) {
  const Array full(kInt64, {256}, kInt64Max - 5);
  EXPECT_TRUE(is_refused(ByteHistogram{.data = Array(kUInt8, {6}), .out = full, .accumulate = true},
                         kCountOverflow, {"int64"}));
}

TEST(EveryOperator, RefusesANegativeThreadCount) {
  for (const TestCall& call : sample_calls()) {
    EXPECT_TRUE(
        throws([&] { call.result({.threads = -3}); }, kInvalidValue, {call.name, "threads", "-3"}));
  }
}

TEST(EveryOperator, NamesTheBadIdOfRandomCallsAndLeavesOutAsItWas) {
  EXPECT_TRUE(holds_for_seeds(60, [](Random& random) {
    const DType dtype =
        random.pick({kInt8, kUInt8, kInt16, kUInt16, kInt32, kUInt32, kInt64, kUInt64});
    const std::int64_t size = 1 + random.size(5000);
    const std::int64_t bins = 1 + random.size(100);
    const std::int64_t position = random.between(0, size - 1);
    const Array good = random.any_ids(dtype, {size}, bins);
    const Array ids = good.with(position, random.pick({Number(bins), highest(dtype), Number(-1)}));
    const Dims rows{size, random.pick({1, 3, 40})};
    const std::pair<const char*, TestCall> calls[] = {
        {"segment_ids", SegmentSum{.data = Array(kFloat32, rows, 1),
                                   .ids = ids,
                                   .segments = bins,
                                   .out = Array(kFloat32, with_first(rows, bins), 77)}},
        {"x", Bincount{.x = ids, .out = Array(kInt32, {bins}, 77)}},
        {"prediction", ConfusionMatrix{.target = good,
                                       .prediction = ids,
                                       .classes = bins,
                                       .out = Array(kInt64, {bins, bins}, 77)}}};
    auto [name, call] = random.pick(calls);
    call.layouts = {{name, random.layout()}, {"out", random.layout()}};
    return is_refused(call, kIdOutOfRange, {name + ("[" + std::to_string(position) + "]")});
  }));
}

TEST(EveryOperator, RefusesAnOutThatOverlapsItself) {
  for (const TestCall& sample : sample_calls()) {
    TestCall call = with_out(sample);
    call.out = repeated_along(*call.out, 0);
    call.layouts["out"].broadcast = true;
    const PlacedCall placed(call, call.out, Edge::kEnd);
    EXPECT_TRUE(throws([&] { call.run(placed.views(), {}); }, kInvalidValue, {call.name, "out"}))
        << call;
    EXPECT_TRUE(placed.out().load() == *call.out) << call;
  }
}

TEST(EveryOperator, RefusesAnOutThatSharesOneByteWithAnInputButNotOneBesideIt) {
  for (const TestCall& sample : sample_calls()) {
    const TestCall call = with_out(sample);
    const PlacedCall placed(call, call.out, Edge::kEnd);
    for (const auto& [name, array] : call.inputs) {
      std::vector<std::byte> memory = array.bytes();
      memory.insert(memory.end(), call.out->bytes().begin(), call.out->bytes().end());
      const std::vector<std::byte> before = memory;
      std::byte* const input_end = memory.data() + array.bytes().size();

      Views views = placed.views();
      views.inputs.at(name) = {memory.data(), array.dtype(), array.shape()};
      views.out.emplace(input_end - 1, call.out->dtype(), call.out->shape());
      EXPECT_TRUE(throws([&] { call.run(views, {}); }, kInvalidValue, {call.name, "out", name}));
      EXPECT_TRUE(memory == before) << call;
      views.out.emplace(input_end, call.out->dtype(), call.out->shape());
      EXPECT_TRUE(matches(to_array(call.run(views, {})), Expected(call.result()))) << call;
    }
  }
}

TEST(EveryOperator, WritesToAnOutThatInterleavesWithAnInput) {
  std::vector<float> columns{1, 0, 2, 0, 4, 0};
  segment_sum({columns.data(), {3}, {2}}, std::vector{2, 0, 2}, 3,
              {.out = MutableTensorView(&columns[1], {3}, {2})});
  EXPECT_EQ(columns, std::vector<float>({1, 2, 2, 0, 4, 5}));
}

TEST(EveryOperator, PlansWithNullDataButRefusesToRunWithIt) {
  for (const TestCall& sample : sample_calls()) {
    const TestCall call = with_out(sample);
    const PlacedCall placed(call, call.out, Edge::kEnd);
    Views all_null;
    for (const auto& [name, array] : call.inputs) {
      const TensorView null(nullptr, array.dtype(), array.shape());
      all_null.inputs.emplace(name, null);
      Views one_null = placed.views();
      one_null.inputs.at(name) = null;
      EXPECT_TRUE(
          throws([&] { call.run(one_null, {}); }, kInvalidValue, {call.name, name, "null"}));
    }
    all_null.out.emplace(nullptr, call.out->dtype(), call.out->shape());
    EXPECT_EQ(call.plan(all_null, {}).scratch_bytes, call.plan(placed.views(), {}).scratch_bytes)
        << call;
    EXPECT_TRUE(throws(
        [&] {
          call.run({placed.views().inputs, all_null.out}, {});
        },
        kInvalidValue, {call.name, "out", "null"}));
  }
}

TEST(EveryOperator, LeavesOutAsItWasWhenScratchMemoryIsLacking) {
  const ScopedTuning scope;
  int needing_scratch = 0;
  for (const TestCall& sample : sample_calls()) {
    const TestCall call = with_out(sample);
    const PlacedCall placed(call, call.out, Edge::kEnd);
    const std::size_t bytes = call.plan(placed.views(), {.threads = 4}).scratch_bytes;
    if (bytes == 0 || call.can_do_without_scratch) continue;
    ++needing_scratch;
    const Workspace too_small(bytes - 1);
    EXPECT_TRUE(
        throws([&] { call.run(placed.views(), {.threads = 4, .workspace = too_small.bytes()}); },
               kWorkspaceTooSmall, {call.name, std::to_string(bytes), std::to_string(bytes - 1)}));
    EXPECT_TRUE(throws(
        [&] {
          call.run(placed.views(), {4, std::pmr::null_memory_resource()});
        },
        kOutOfMemory, {call.name}));
    EXPECT_TRUE(placed.out().load() == *call.out) << call;
  }
  EXPECT_GT(needing_scratch, 0);
}

TEST(EveryOperator, ThatCanDoWithoutScratchMemoryGivesTheSameBitsInAnEmptyWorkspace) {
  Random random;
  std::vector<TestCall> calls = sample_calls();
  for (const Dims& shape : {Dims{70'000}, Dims{300, 40}}) {
    const Array x = random.values(kFloat32, shape);
    for (const ByIds& by : {ByIds{random.ids(kInt32, {shape[0]}, 9), 9, false, Given::kSegments},
                            ByIds::of_offsets(random.offsets(9, shape[0]), {shape[0]})}) {
      for (const Reduce reduce : all_reductions()) {
        calls.push_back(by.reduce(
            x, {.reduce = reduce,
                .dtype = reduce == Reduce::kMean ? std::optional(kFloat64) : std::nullopt}));
      }
      calls.insert(calls.end(), {by.softmax(x), by.softmax_backward(x, x),
                                 by.reduce_backward(x.rows(0, 9), x, Reduce::kMean)});
    }
  }
  std::erase_if(calls, [](const TestCall& call) { return !call.can_do_without_scratch; });
  const ScopedTuning scope;
  for (const TestCall& call : calls) {
    const Context without{.threads = 3, .workspace = std::span<std::byte>()};
    EXPECT_TRUE(matches(call.result(without), Expected(call.result({.threads = 3})))) << call;
  }
}

// Plans need no data, so this reaches sizes and thread counts that no test could run.
TEST(EveryOperator, StaysWithinTheScratchBoundAtRandomSizes) {
  EXPECT_TRUE(holds_for_seeds(50'000, [](Random& random) {
    Views views;
    const Layout layout = random.layout();
    const auto input = [&](const char* name, DType dtype, const Dims& shape) {
      return views.inputs.emplace(name, unplaced_view(dtype, shape, layout)).first->second;
    };
    const Context context{.threads = 1 + static_cast<int>(random.size(255))};
    const Dims shape = random.shape(2, 1LL << 36);
    const std::int64_t bins = random.size((1LL << 36) / (1 + std::min(shape[0], shape[1])) >> 14);
    const DType id_type = random.pick(kIdTypes);
    const DType dtype = random.pick(kDataTypes);
    const DType float_type = random.pick(kFloatTypes);
    const Dims square{shape[0] % 100, shape[1] % 100'000, shape[1] % 100'000};
    const std::function<Plan()> planners[] = {
        [&] {
          return plan_segment_sum(input("data", dtype, shape),
                                  input("segment_ids", id_type, {shape[0]}), bins,
                                  {.precise = random.one_in(2)}, context);
        },
        [&] {
          const Dims rows = with_first(shape, shape[0] % kInt32Max);
          return plan_segment_softmax(input("data", float_type, rows),
                                      input("segment_ids", id_type, {rows[0]}), bins, {}, context);
        },
        [&] { return plan_bincount(input("x", id_type, shape), {.length = bins}, context); },
        [&] {
          return plan_bincount(input("x", id_type, shape),
                               {.weights = input("weights", dtype, shape), .length = bins},
                               context);
        },
        [&] {
          return plan_exp_segsum(input("x", float_type, {square[0], square[1]}), {}, context);
        },
        [&] {
          return plan_exp_segsum_backward(input("grad", float_type, square),
                                          input("y", float_type, square), {}, context);
        }};
    const Plan plan = random.pick(planners)();
    // Float weights are summed as data is, which may group their ids.
    const bool sums_weights = views["weights"] && is_float(dtype);
    const std::int64_t groups = views["segment_ids"] ? bins
                                : sums_weights       ? element_count(shape) + bins
                                                     : 0;
    return is_within_scratch_bound(plan, views, groups, context.threads);
  }));
}

// Kept apart, as GCC ignores `volatile` within a parallel region and does the arithmetic itself.
bool flushes_and_rounds_upward() {
  const volatile float tiny = 1e-30F;
  return tiny * 1e-10F == 0 && tiny + 1 > 1;
}

// Flushes subnormals to zero and rounds upward, in this thread and in OpenMP's, while it lives.
class UnusualFloatMode {
 public:
  UnusualFloatMode() { in_every_thread(enter); }
  ~UnusualFloatMode() {
    in_every_thread([] { std::fesetenv(FE_DFL_ENV); });
  }

  static bool is_in_force() {
    bool everywhere = true;
#pragma omp parallel num_threads(kThreads) reduction(&& : everywhere)
    everywhere = flushes_and_rounds_upward();
    return everywhere;
  }

  static constexpr int kThreads = 4;

 private:
  static void in_every_thread(void (*change)()) {
    change();  // LLVM's OpenMP undoes what the calling thread changes within a region.
#pragma omp parallel num_threads(kThreads)
    change();
  }

  static void enter() {
    std::fesetround(FE_UPWARD);
#ifdef __SSE__
    _mm_setcsr(_mm_getcsr() | 0x8040);
#elif defined(__aarch64__)
    std::uint64_t control = 0;
    asm volatile("mrs %0, fpcr" : "=r"(control));
    asm volatile("msr fpcr, %0" : : "r"(control | 1 << 24));
#endif
  }
};

TEST(EveryOperator, NeitherFollowsNorChangesTheCallersFloatMode) {
  Random random;
  const auto subnormals = [&](DType dtype, const Dims& shape) {
    const double limit = dtype == kFloat64 ? 1e-310 : dtype == kFloat16 ? 1e-6 : 1e-39;
    return random.uniform(dtype, shape, -limit, limit);
  };
  std::vector<TestCall> calls = sample_calls();
  for (const DType dtype : kFloatTypes) {
    const Array ids = random.ids(kInt32, {600}, 40);
    calls.emplace_back(SegmentSum{subnormals(dtype, {600}), ids, 40});
    calls.emplace_back(SegmentSum{subnormals(dtype, {600, 33}), ids, 40});
    calls.emplace_back(
        SegmentSum{.data = subnormals(dtype, {600}), .ids = ids, .segments = 40, .precise = true});
    calls.emplace_back(Bincount{ids, subnormals(dtype, {600})});
    calls.emplace_back(ExpSegsum{random.uniform(dtype, {3, 70}, -5, 0)});
    calls.emplace_back(
        ExpSegsumBackward{subnormals(dtype, {4, 20, 20}), Array(dtype, {4, 20, 20}, 1)});
  }
  for (const TestCall& call : calls) {
    const auto is_unaffected = [&](const Config& config) {
      const Context context{.threads = config.threads > 1 ? UnusualFloatMode::kThreads : 1};
      const Array usual = call.result(context);
      const UnusualFloatMode mode;
      // The workers of a new thread start in its mode, and it starts in this one's.
      const auto run = [&] { return call.result(context); };
      if (run() != usual || std::async(std::launch::async, run).get() != usual) {
        return testing::AssertionFailure() << "gave other bits";
      }
      return testing::AssertionResult(UnusualFloatMode::is_in_force()) << "changed the mode";
    };
    EXPECT_TRUE(on_every_config(call.family, is_unaffected, Configs::kSample)) << call;
  }
}

}  // namespace
}  // namespace segbin::test
