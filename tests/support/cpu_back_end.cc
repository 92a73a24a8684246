#include <map>

#include "support/back_end.h"
#include "support/checks.h"

namespace segbin::test {
namespace {

using testing::AssertionFailure;
using testing::AssertionResult;
using testing::AssertionSuccess;

std::int64_t input_bytes(const TestCall& call) {
  std::int64_t bytes = 0;
  for (const auto& [name, array] : call.inputs) bytes += std::ssize(array.bytes());
  return bytes;
}

AssertionResult allocated(const ScratchSpy::Record& used, std::size_t bytes) {
  if (used.allocations <= 1 && !used.from_another_thread && used.unreturned_bytes == 0 &&
      used.bytes == bytes) {
    return AssertionSuccess();
  }
  return AssertionFailure() << "took " << used.bytes << " bytes instead of " << bytes << ", in "
                            << used.allocations << " allocations"
                            << (used.from_another_thread ? " on another thread" : "")
                            << ", and kept " << used.unreturned_bytes;
}

// Runs one call again and again, with its buffers now at one guard page and now at the other.
class Runner {
 public:
  Runner(const TestCall& call, const Expected& expected)
      : call_(call),
        expected_(expected),
        out_(call.out ? *call.out : Array(expected.low.dtype(), expected.low.shape(), 77)),
        at_start_(call, out_, Edge::kStart),
        at_end_(call, out_, Edge::kEnd),
        random_(input_bytes(call)) {}

  AssertionResult run(const Config& config) {
    scratch_.edge = random_.one_in(3) ? Edge::kStart : Edge::kEnd;
    const PlacedCall& placed = scratch_.edge == Edge::kStart ? at_start_ : at_end_;
    Views views = placed.views();
    if (!call_.out && random_.one_in(8)) views.out.reset();
    if (views.out) placed.out().store(out_);

    Context context{.threads = config.threads, .allocator = &scratch_};
    const Plan plan = call_.plan(views, context);
    std::optional<Workspace> workspace;
    if (random_.one_in(8)) context.workspace = workspace.emplace(plan.scratch_bytes).bytes();
    const Tensor returned = call_.run(views, context);
    if (views.out ? returned.data() != views.out->data() : !returned.is_dense()) {
      return AssertionFailure() << "returned neither out nor a dense array";
    }
    if (plan.dtype != returned.dtype() || plan.shape != returned.shape()) {
      return AssertionFailure() << "planned " << name_of(plan.dtype) << to_string(plan.shape);
    }
    const Array actual = views.out ? placed.out().load() : to_array(returned);
    if (views.out && !placed.out().gaps_are_intact()) {
      return AssertionFailure() << "wrote between or beside the elements of out";
    }
    if (AssertionResult result = check_values(actual, config.isa); !result) return result;
    if (workspace && !workspace->surroundings_are_intact()) {
      return AssertionFailure() << "wrote outside the workspace";
    }
    if (AssertionResult result = is_within_scratch_bound(plan, views, call_.groups, config.threads,
                                                         call_.accumulator_bytes);
        !result) {
      return result;
    }
    return allocated(scratch_.take_record(),
                     workspace || call_.can_do_without_scratch ? 0 : plan.scratch_bytes);
  }

 private:
  AssertionResult check_values(const Array& actual, core::Isa isa) {
    const bool varies = call_.family == Family::kExp || call_.family == Family::kSoftmax;
    const auto [first, is_first] = first_results_.try_emplace(varies ? isa : core::Isa{}, actual);
    if (is_first) return matches(actual, expected_);
    AssertionResult result = matches(actual, first->second);
    return result ? result : result << ", as on the first config";
  }

  const TestCall& call_;
  const Expected& expected_;
  Array out_;
  PlacedCall at_start_;
  PlacedCall at_end_;
  Random random_;
  ScratchSpy scratch_;
  std::map<core::Isa, Expected> first_results_;
};

class CpuBackEnd : public BackEnd {
 public:
  AssertionResult gives(const TestCall& call, const Expected& expected,
                        Configs configs) const override {
    Runner runner(call, expected);
    const auto run = [&](const Config& config) { return runner.run(config); };
    return on_every_config(call.family, run, configs, input_bytes(call) + expected.low.size());
  }

  AssertionResult refuses(const TestCall& call, const Refusal& refusal) const override {
    const PlacedCall placed(call, call.out, Edge::kEnd);
    ScratchSpy scratch;
    const auto check = [&](const Config& config) {
      const Context context{.threads = config.threads, .allocator = &scratch};
      AssertionResult result = refusal.is_made(call, placed.views(), context);
      if (!result) return result;
      if (call.out && placed.out().load() != *call.out) return AssertionFailure() << "changed out";
      if (scratch.take_record().unreturned_bytes != 0)
        return AssertionFailure() << "leaked scratch";
      return result;
    };
    return refusal.depends_on_values() ? on_every_config(call.family, check)
                                       : check({core::active_isa(), 2});
  }
};

}  // namespace

const BackEnd& cpu_back_end() {
  static const CpuBackEnd back_end;
  return back_end;
}

}  // namespace segbin::test
