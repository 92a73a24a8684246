#include "segbin/ssd_scan.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cfenv>
#include <cmath>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reference/ssd_scan.h"
#include "support/checks.h"

namespace segbin::test {
namespace {

using testing::AssertionFailure;
using testing::AssertionResult;
using testing::AssertionSuccess;
using NamedViews = std::map<std::string, MutableTensorView>;

struct Sizes {
  std::int64_t b = 2, T = 70, H = 6, P = 5, G = 2, N = 7;
};

NamedArrays draw(Random& random, const Sizes& sizes = {}, double fastest_decay = 1) {
  const auto [b, T, H, P, G, N] = sizes;
  const auto values = [&](const Dims& shape) { return random.uniform(kFloat32, shape, -1, 1); };
  return {{"x", values({b, T, H, P})},
          {"dt", random.uniform(kFloat32, {b, T, H}, 0, 1)},
          {"A", random.uniform(kFloat32, {H}, -fastest_decay, 0)},
          {"B", values({b, T, G, N})},
          {"C", values({b, T, G, N})},
          {"D", values({H})},
          {"initial_state", values({b, H, P, N})},
          {"grad", values({b, T, H, P})},
          {"grad_final_state", values({b, H, P, N})}};
}

/// Gives every sequence new documents from each of `starts` on. Their values recur.
NamedArrays packed(NamedArrays arguments, const std::vector<std::int64_t>& starts) {
  const Dims shape{arguments.at("x").shape()[0], arguments.at("x").shape()[1]};
  Array seq_idx(kInt32, shape);
  for (std::int64_t i = 0; i < seq_idx.size(); ++i) {
    seq_idx.set(i, std::ranges::count_if(starts, [&](auto t) { return t <= i % shape[1]; }) % 2);
  }
  arguments.emplace("seq_idx", seq_idx);
  return arguments;
}

std::optional<MutableTensorView> find(const NamedViews& views, const std::string& name) {
  return views.contains(name) ? std::optional(views.at(name)) : std::nullopt;
}

NamedViews views_of(NamedArrays& arrays) {
  NamedViews views;
  for (auto& [name, array] : arrays) {
    views.emplace(name, MutableTensorView(array.address(0), array.dtype(), array.shape()));
  }
  return views;
}

SsdScanInputs inputs_of(const NamedViews& in) {
  return {in.at("x"),
          in.at("dt"),
          in.at("A"),
          in.at("B"),
          in.at("C"),
          find(in, "D"),
          find(in, "initial_state"),
          find(in, "seq_idx")};
}

SsdScanBackwardOptions backward_options(const NamedViews& in, const NamedViews& out) {
  return {find(in, "grad_final_state"),
          {find(out, "x"), find(out, "dt"), find(out, "A"), find(out, "B"), find(out, "C"),
           find(out, "D"), find(out, "initial_state")}};
}

/// Runs in both directions, with dirty scratch memory of exactly the planned size.
void scan_into(const NamedViews& in, const NamedViews& out, int threads) {
  const SsdScanInputs inputs = inputs_of(in);
  ScratchSpy spy;
  const Context context{.threads = threads, .allocator = &spy};
  const SsdScanOptions forward{.out = find(out, "y"), .final_state_out = find(out, "final_state")};
  ssd_scan(inputs, forward, context);
  EXPECT_EQ(spy.take_record().bytes, plan_ssd_scan(inputs, forward, context).scratch_bytes);
  const SsdScanBackwardOptions backward = backward_options(in, out);
  ssd_scan_backward(in.at("grad"), inputs, backward, context);
  EXPECT_EQ(spy.take_record().bytes,
            plan_ssd_scan_backward(in.at("grad"), inputs, backward, context).scratch_bytes);
}

/// Checks every result against the reference, and that neither the thread count nor the layout
/// changes a bit. The first run on each instruction set is dense, and the others are not.
AssertionResult scans_rightly(const NamedArrays& arguments, Random& random) {
  const std::map<std::string, Expected> expected = expected_scan(arguments);
  std::map<core::Isa, NamedArrays> first_results;
  const auto check = [&](const Config& config) -> AssertionResult {
    std::map<std::string, PlacedArray> inputs, outputs;
    NamedViews in, out;
    const auto place = [&](auto& arrays, const std::string& name, const Array& array) {
      Layout layout = config.threads == 1 ? Layout() : random.layout();
      if (&arrays == &outputs) layout.broadcast = false;
      const Edge edge = random.pick({Edge::kStart, Edge::kEnd});
      return arrays.try_emplace(name, array, layout, edge).first->second.view();
    };
    for (const auto& [name, array] : arguments) {
      in.emplace(name, place(inputs, name, array));
      inputs.at(name).make_read_only();
    }
    for (const auto& [name, bounds] : expected) {
      out.emplace(name, place(outputs, name, Array(bounds.low.dtype(), bounds.low.shape(), kNaN)));
    }
    scan_into(in, out, config.threads);

    for (const auto& [name, placed] : outputs) {
      const Array result = placed.load();
      if (auto match = matches(result, expected.at(name)); !match) return match << " in " << name;
      if (first_results[config.isa].emplace(name, result).first->second != result) {
        return AssertionFailure() << "the bits of " << name << " changed";
      }
      if (!placed.gaps_are_intact()) return AssertionFailure() << "wrote to a gap of " << name;
    }
    return AssertionSuccess();
  };
  return on_every_config(Family::kExp, check, Configs::kSample, random.between(0, kInt32Max));
}

TEST(SsdScan, FollowsTheRecurrence) {
  const std::vector<float> x{1, 2, 4}, dt{1, 1, 2}, A{std::log(0.5F)}, B{1, 1, 1}, C{1, 1, 2},
      D{10};
  const Dims shape{1, 3, 1, 1};
  const SsdScanInputs inputs{{x, shape}, {dt, {1, 3, 1}}, A, {B, shape}, {C, shape}, D};
  const SsdScanResult result = ssd_scan(inputs, {.return_final_state = true});
  EXPECT_THAT(result.y.to_vector<float>(),
              testing::Pointwise(testing::FloatEq(), {11.0F, 22.5F, 57.25F}));
  EXPECT_FLOAT_EQ(result.final_state.value().to_vector<float>().at(0), 8.625F);
  EXPECT_FALSE(ssd_scan(inputs).final_state.has_value());

  const SsdScanGradients gradients = ssd_scan_backward({x, shape}, inputs);
  EXPECT_THAT(gradients.D.value().to_vector<float>(), testing::ElementsAre(21));
  EXPECT_FALSE(gradients.initial_state.has_value());
}

TEST(SsdScan, IsRightAroundEachChunkAndCheckpoint) {
  Random random;
  for (const std::int64_t T : {1, 2, 7, 8, 9, 17, 31, 32, 33, 65, 255, 256, 257, 512, 545, 800}) {
    for (const double decay : {0.002, 2.0}) {
      ASSERT_TRUE(scans_rightly(draw(random, {1, T, 5, 3, 1, 2}, decay), random)) << T;
    }
  }
}

TEST(SsdScan, IsRightAroundEachTile) {
  Random random;
  for (const std::int64_t size : {1, 4, 8, 15, 16, 17, 32, 33, 48, 49, 64, 65, 80, 113, 128}) {
    ASSERT_TRUE(scans_rightly(draw(random, {1, 40, 2, size, 1, 9}), random)) << "P = " << size;
    ASSERT_TRUE(scans_rightly(draw(random, {1, 40, 2, 9, 1, size}), random)) << "N = " << size;
  }
}

// Dense states of these sizes take a way of their own, and those of other layouts do not.
TEST(SsdScan, IsRightForOneToken) {
  Random random;
  for (const auto& [P, N] : {std::pair(16, 16), {64, 128}, {48, 32}, {16, 24}, {24, 16}}) {
    NamedArrays arguments = draw(random, {3, 1, 26, P, 2, N});
    ASSERT_TRUE(scans_rightly(arguments, random)) << P << " by " << N;
    arguments.at("initial_state") = arguments.at("initial_state").converted(kBFloat16);
    ASSERT_TRUE(scans_rightly(arguments, random)) << P << " by " << N;
  }
}

TEST(SsdScan, TakesAnyEmptyAxis) {
  Random random;
  for (const Sizes& sizes :
       {Sizes{.b = 0}, {.T = 0}, {.H = 0}, {.H = 0, .G = 0}, {.P = 0}, {.N = 0}}) {
    EXPECT_TRUE(scans_rightly(draw(random, sizes), random));
    EXPECT_TRUE(scans_rightly(packed(draw(random, sizes), {9}), random));
  }
}

TEST(SsdScan, IsRightForRandomSizesDtypesAndOptions) {
  EXPECT_TRUE(holds_for_seeds(60, [](Random& random) {
    Sizes sizes{random.between(1, 3), random.size(300),     random.size(14),
                random.size(40),      random.between(1, 3), random.size(40)};
    sizes.H *= sizes.G;
    if (random.one_in(4)) random.start_broadcasting();
    NamedArrays arguments = draw(random, sizes, random.pick({0.0, 0.02, 2.0}));
    for (auto& [name, array] : arguments) {
      array = array.converted(random.pick({kFloat16, kBFloat16, kFloat32}));
    }
    for (const char* name : {"D", "initial_state", "grad_final_state"}) {
      if (random.one_in(2)) arguments.erase(name);
    }
    return scans_rightly(arguments, random);
  }));
}

TEST(SsdScan, RestartsAroundEachChunkAndCheckpoint) {
  Random random;
  const std::vector<std::vector<std::int64_t>> cases{
      {},    {1},   {31},  {32},  {33},       {32, 64},   {31, 32, 33},    {5, 9, 27},
      {255}, {256}, {257}, {512}, {100, 290}, {256, 288}, {250, 256, 512}, {529}};
  for (const auto& starts : cases) {
    const NamedArrays arguments = packed(draw(random, {1, 530, 5, 3, 1, 2}, 0.002), starts);
    ASSERT_TRUE(scans_rightly(arguments, random)) << testing::PrintToString(starts);
  }
}

TEST(SsdScan, IsRightForRandomDocuments) {
  EXPECT_TRUE(holds_for_seeds(40, [](Random& random) {
    Sizes sizes{random.between(1, 3), random.between(1, 300), random.between(1, 6),
                random.size(40),      random.between(1, 2),   random.size(40)};
    sizes.H *= sizes.G;
    NamedArrays arguments = draw(random, sizes, random.pick({0.0, 0.02, 2.0}));
    for (const char* name : {"initial_state", "grad_final_state"}) {
      if (random.one_in(2)) arguments.erase(name);
    }
    const DType dtype = random.pick({kBool, kUInt8, kInt16, kInt32, kInt64, kUInt64});
    const std::int64_t values = random.between(2, 20);
    arguments.emplace("seq_idx", random.any_ids(dtype, {sizes.b, sizes.T}, values));
    return scans_rightly(arguments, random);
  }));
}

TEST(SsdScan, LetsNoSpecialValueReachAnotherDocument) {
  constexpr std::int64_t kTokens = 300;
  const std::vector<std::int64_t> starts{0, 7, 8, 20, 64, 70, 256, 270, kTokens};
  Random random;
  const NamedArrays clean = packed(draw(random, {1, kTokens, 1, 1, 1, 1}), starts);
  const auto per_token = [&](NamedArrays arguments) {
    const NamedViews in = views_of(arguments);
    const SsdScanGradients d = ssd_scan_backward(in.at("grad"), inputs_of(in));
    std::vector<Array> results;
    for (const Tensor& result : {ssd_scan(inputs_of(in)).y, d.x, d.dt, d.B, d.C}) {
      results.push_back(to_array(result).reshaped({kTokens}));
    }
    return results;
  };
  on_every_isa([&] {
    const std::vector<Array> expected = per_token(clean);
    for (std::size_t document = 0; document + 1 < starts.size(); ++document) {
      const std::int64_t first = starts[document], end = starts[document + 1];
      NamedArrays spoilt = clean;
      for (const char* name : {"x", "dt", "B", "C", "grad"}) {
        for (std::int64_t token = first; token < end; ++token) spoilt.at(name).set(token, kNaN);
      }
      const std::vector<Array> results = per_token(spoilt);
      for (std::size_t i = 0; i < results.size(); ++i) {
        ASSERT_TRUE(results[i].rows(0, first) == expected[i].rows(0, first)) << first;
        ASSERT_TRUE(results[i].rows(end, kTokens) == expected[i].rows(end, kTokens)) << first;
        ASSERT_TRUE(std::isnan(results[i][first])) << first;
      }
    }
  });
}

TEST(SsdScan, RefusesABadSeqIdx) {
  Random random;
  NamedArrays arguments = draw(random);
  const auto refuses = [&](const Array& seq_idx, ErrorCode code, const char* words) {
    arguments.insert_or_assign("seq_idx", seq_idx);
    return throws([&] { scan_into(views_of(arguments), {}, 1); }, code, {"seq_idx", words});
  };
  EXPECT_TRUE(refuses(Array(kFloat32, {2, 70}), kInvalidDType, "integer"));
  EXPECT_TRUE(refuses(Array(kInt32, {70}), kInvalidShape, "(b, T)"));
  EXPECT_TRUE(refuses(Array(kInt32, {2, 69}), kInvalidShape, "(2, 70)"));

  NamedViews in = views_of(arguments);
  in.insert_or_assign("seq_idx", MutableTensorView(in.at("grad").data(), kInt32, {2, 70}));
  EXPECT_TRUE(throws([&] { ssd_scan(inputs_of(in), {.out = in.at("grad")}); }, kInvalidValue,
                     {"overlap", "seq_idx"}));
}

TEST(SsdScan, DoesNotLoseSmallDecaysAfterAHugeOne) {
  Random random;
  NamedArrays arguments = draw(random, {1, 70, 1, 3, 1, 2});
  for (const std::int64_t token : {3, 32, 63}) arguments.at("dt").set(token, 1e8);
  EXPECT_TRUE(scans_rightly(arguments, random));
}

TEST(SsdScan, KeepsFloat16Subnormals) {
  Random random;
  NamedArrays arguments = draw(random);
  arguments.at("x") = random.uniform(kFloat16, arguments.at("x").shape(), -1e-5, 1e-5);
  arguments.erase("initial_state");
  EXPECT_TRUE(scans_rightly(arguments, random));
}

TEST(SsdScan, LetsNoSpecialValueReachAnEarlierToken) {
  Random random;
  NamedArrays clean = draw(random, {1, 64, 1, 1, 1, 1});
  on_every_isa([&] {
    const Array expected = to_array(ssd_scan(inputs_of(views_of(clean))).y).reshaped({64});
    for (const char* name : {"x", "dt", "B", "C"}) {
      for (std::int64_t token = 1; token < 64; ++token) {
        NamedArrays spoilt = clean;
        spoilt.at(name).set(token, token % 2 == 0 ? kNaN : kInf);
        const Array y = to_array(ssd_scan(inputs_of(views_of(spoilt))).y).reshaped({64});
        ASSERT_TRUE(y.rows(0, token) == expected.rows(0, token)) << name << " at " << token;
        ASSERT_FALSE(std::isfinite(y[token])) << name << " at " << token;
      }
    }
  });
}

TEST(SsdScan, KeepsRandomSpecialValuesFromEarlierTokensAndOtherSequences) {
  EXPECT_TRUE(holds_for_seeds(40, [](Random& random) {
    const Sizes sizes{2, 1 + random.size(300), 2 * random.between(1, 3), 1 + random.size(40),
                      2, 1 + random.size(40)};
    NamedArrays clean = draw(random, sizes);
    NamedArrays spoilt = clean;
    // Tokens are numbered through both sequences.
    const std::int64_t first = random.between(0, sizes.T - 1);
    Array& array = spoilt.at(random.pick({"x", "dt", "B", "C"}));
    const std::int64_t width = element_count(array.shape(), 2);
    for (std::int64_t count = random.between(1, 4); count > 0; --count) {
      const std::int64_t at = random.between(first * width, sizes.T * width - 1);
      array.set(at, random.pick<Number>({kNaN, kInf, -kInf, 3e38, -3e38, 1e-40}));
    }
    const auto scan = [&](NamedArrays& arguments) {
      return to_array(ssd_scan(inputs_of(views_of(arguments))).y)
          .reshaped({2 * sizes.T, sizes.H * sizes.P});
    };
    bool is_kept = true;
    on_every_isa([&] {
      const Array y = scan(spoilt), expected = scan(clean);
      is_kept &= y.rows(0, first) == expected.rows(0, first) &&
                 y.rows(sizes.T, 2 * sizes.T) == expected.rows(sizes.T, 2 * sizes.T);
    });
    return AssertionResult(is_kept) << "from token " << first << " of " << sizes.T;
  }));
}

TEST(SsdScan, FlushesADecayedStateAndRestoresTheCallersMode) {
  const std::vector<float> zero{0}, one{1}, A{-20}, state{1e-30F};
  const Dims shape{1, 1, 1, 1};
  const SsdScanInputs inputs{{zero, shape}, {one, {1, 1, 1}},        A, {one, shape}, {one, shape},
                             std::nullopt,  TensorView(state, shape)};
  std::fesetround(FE_UPWARD);
  const SsdScanResult result = ssd_scan(inputs, {.return_final_state = true});
  ssd_scan_backward({one, shape}, inputs);
  const volatile float smallest_normal = std::numeric_limits<float>::min();
  const volatile float subnormal = smallest_normal / 2;
  const volatile float above_one = 1 + smallest_normal;
  std::fesetround(FE_TONEAREST);
  EXPECT_THAT(result.final_state.value().to_vector<float>(), testing::ElementsAre(0));
  EXPECT_GT(subnormal, 0);
  EXPECT_GT(above_one, 1);
}

TEST(SsdScan, PlansWithoutDataAndKeepsNoStateForEachToken) {
  const auto scratch_bytes = [](std::int64_t T) {
    const auto view = [](const Dims& shape) { return TensorView(nullptr, kFloat32, shape); };
    const SsdScanInputs inputs{view({1, T, 24, 64}), view({1, T, 24}), view({24}),
                               view({1, T, 1, 128}), view({1, T, 1, 128})};
    EXPECT_TRUE(throws([&] { ssd_scan(inputs); }, kInvalidValue, {"null"}));
    const Plan forward = plan_ssd_scan(inputs, {}, {.threads = 2});
    EXPECT_EQ(forward.shape, inputs.x.shape());
    return std::pair(forward.scratch_bytes,
                     plan_ssd_scan_backward(inputs.x, inputs, {}, {.threads = 2}).scratch_bytes);
  };
  const auto [forward, backward] = scratch_bytes(1024);
  const auto [longer_forward, longer_backward] = scratch_bytes(1024 + 256000);
  EXPECT_EQ(longer_forward, forward);
  EXPECT_EQ(longer_backward - backward, 1000 * 24 * 64 * 128 * sizeof(float));
}

TEST(SsdScan, RefusesAWrongDtypeOrShapeOfEachArgument) {
  Random random;
  const NamedArrays valid = draw(random);
  for (const auto& entry : valid) {
    const std::string& name = entry.first;
    const auto refuses = [&](const Array& bad, ErrorCode code) {
      NamedArrays arguments = valid;
      arguments.at(name) = bad;
      return throws([&] { scan_into(views_of(arguments), {}, 1); }, code, {name});
    };
    const Array& array = entry.second;
    EXPECT_TRUE(refuses(array.converted(kFloat64), kInvalidDType));
    EXPECT_TRUE(refuses(array.reshaped({array.size(), 1}), kInvalidShape));
    if (name == "x") continue;  // The others are measured against it.
    EXPECT_TRUE(refuses(Array(kFloat32, with_first(array.shape(), 1)), kInvalidShape));
  }
  NamedArrays uneven = draw(random, {.H = 6, .G = 4});
  EXPECT_TRUE(throws([&] { scan_into(views_of(uneven), {}, 1); }, kInvalidShape, {"4", "6"}));
}

TEST(SsdScan, RefusesABadDestinationBeforeWritingToAny) {
  Random random;
  NamedArrays arguments = draw(random);
  const NamedArrays before = arguments;
  NamedViews in = views_of(arguments);
  const MutableTensorView y = in.at("grad");
  const auto refuses = [&](const MutableTensorView& state, ErrorCode code, const char* word) {
    return throws([&] { ssd_scan(inputs_of(in), {.out = y, .final_state_out = state}); }, code,
                  {"final_state_out", word});
  };
  const Dims states = in.at("initial_state").shape();
  EXPECT_TRUE(refuses(in.at("initial_state"), kInvalidValue, "initial_state"));
  EXPECT_TRUE(refuses({y.data(), kFloat32, states}, kInvalidValue, "out"));
  EXPECT_TRUE(
      refuses({in.at("grad_final_state").data(), kFloat16, states}, kInvalidDType, "float32"));

  const NamedViews out{{"D", in.at("D")}};
  in.erase("D");
  EXPECT_TRUE(throws([&] { scan_into(in, out, 1); }, kInvalidValue, {"out.D"}));
  EXPECT_TRUE(arguments == before);
}

}  // namespace
}  // namespace segbin::test
