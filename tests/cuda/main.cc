// Makes the operator tests run their calls on a GPU.
#include <gmock/gmock.h>

#include <exception>
#include <optional>
#include <utility>
#include <vector>

#include "cuda/gpu.h"
#include "cuda/tuning.h"
#include "support/back_end.h"
#include "support/checks.h"

namespace segbin::test {
namespace {

using testing::AssertionFailure;
using testing::AssertionResult;
using testing::AssertionSuccess;

enum class ScratchFrom { kAllocator, kWorkspace, kCuda };

/// A call runs in each of these ways, and must give the same bits.
struct Way {
  const char* name;
  cuda::Tuning tuning;
  Edge edge;  // Arrays at the start are aligned, and those at the end have any alignment.
};

constexpr Way kWays[] = {
    {"as tuned", {}, Edge::kStart},
    {"with few blocks, small tables and wide indices",
     {.blocks_per_processor = 1, .shared_table_bytes = 128, .forces_wide_indices = true},
     Edge::kEnd}};

template <typename Check>
AssertionResult in_every_way(const Check& check) {
  for (const Way& way : kWays) {
    cuda::tuning() = way.tuning;
    AssertionResult result = AssertionSuccess();
    try {
      result = check(way.edge);
    } catch (const std::exception& error) {
      result = AssertionFailure() << "threw \"" << error.what() << '"';
    }
    cuda::tuning() = {};
    if (!result) return result << "\n  on CUDA, " << way.name;
  }
  return AssertionSuccess();
}

/// Puts the result in `actual`, and checks all but its values.
AssertionResult run(const TestCall& call, const Array& out, Edge edge, Random& random,
                    std::optional<Array>& actual) {
  const Stream stream;
  const PlacedCall placed(call, out, edge);
  const DeviceViews on_device(placed.views(), stream);
  Views views = on_device.views();
  if (!call.out && random.one_in(4)) views.out.reset();

  const auto source =
      random.pick({ScratchFrom::kAllocator, ScratchFrom::kWorkspace, ScratchFrom::kCuda});
  DeviceAllocator allocator(stream);
  std::optional<DeviceBytes> workspace;
  Context context{.stream = stream.get()};
  if (source != ScratchFrom::kCuda) context.allocator = &allocator;
  const Plan plan = call.plan(views, context);
  std::vector<std::size_t> sizes = std::exchange(allocator.sizes, {});  // To find a length.
  if (source == ScratchFrom::kAllocator && plan.scratch_bytes > 0)
    sizes.push_back(plan.scratch_bytes);
  if (source == ScratchFrom::kWorkspace) {
    context.workspace = workspace.emplace(plan.scratch_bytes, 1).bytes();
  }

  const Tensor returned = call.run(views, context);
  if (views.out ? returned.data() != views.out->data() : !returned.is_dense()) {
    return AssertionFailure() << "returned neither out nor a dense array";
  }
  if (plan.dtype != returned.dtype() || plan.shape != returned.shape() ||
      plan.device != Device::cuda() || returned.device() != Device::cuda()) {
    return AssertionFailure() << "planned " << name_of(plan.dtype) << to_string(plan.shape)
                              << " on " << to_string(plan.device);
  }
  on_device.download_out();
  actual = views.out ? placed.out().load() : download(returned, stream);
  if (!placed.out().gaps_are_intact()) return AssertionFailure() << "wrote in the gaps of out";
  if (!on_device.inputs_are_unchanged()) return AssertionFailure() << "wrote to an input";

  if (allocator.sizes != sizes || allocator.unreturned != 0) {
    return AssertionFailure() << "did not take and return the scratch memory that it planned";
  }
  return AssertionSuccess();
}

class CudaBackEnd : public BackEnd {
 public:
  AssertionResult gives(const TestCall& call, const Expected& expected,
                        Configs /*configs*/) const override {
    const Array out = call.out ? *call.out : Array(expected.low.dtype(), expected.low.shape(), 77);
    Random random(call.inputs.begin()->second.size() + out.size());
    std::optional<Expected> first;
    return in_every_way([&](Edge edge) {
      std::optional<Array> actual;
      if (AssertionResult result = run(call, out, edge, random, actual); !result) return result;
      AssertionResult result = matches(*actual, first ? *first : expected);
      if (!result && first) result << ", as in the first run";
      first.emplace(*actual);
      return result;
    });
  }

  AssertionResult refuses(const TestCall& call, const Refusal& refusal) const override {
    return in_every_way([&](Edge edge) {
      const Stream stream;
      const PlacedCall placed(call, call.out, edge);
      const DeviceViews on_device(placed.views(), stream);
      DeviceAllocator allocator(stream);
      const Context context{.allocator = &allocator, .stream = stream.get()};
      if (AssertionResult result = refusal.is_made(call, on_device.views(), context); !result) {
        return result;
      }
      if (call.out) on_device.download_out();
      if (call.out && placed.out().load() != *call.out) return AssertionFailure() << "changed out";
      return allocator.unreturned == 0 ? AssertionSuccess()
                                       : AssertionFailure() << "leaked scratch";
    });
  }
};

}  // namespace
}  // namespace segbin::test

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  const segbin::test::CudaBackEnd back_end;
  segbin::test::run_checks_on(back_end);
  return RUN_ALL_TESTS();
}
