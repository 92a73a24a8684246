// The rules that every operator shares, and the way from checked arguments to the back end.
#pragma once

#include <cassert>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "core/fail.h"
#include "core/parallel.h"
#include "core/problems.h"
#include "cpu/backend.h"
#include "cuda/backend.h"
#include "segbin/execution.h"
#include "segbin/tensor.h"

namespace segbin::ops {

using core::fail;

/// An argument under the name that errors give it. `view` is null if it was left out.
struct Input {
  std::string_view name;
  const TensorView* view;
};

inline const TensorView* optional_view(const std::optional<TensorView>& view) {
  return view ? &*view : nullptr;
}

// Each check accepts an input that was left out.
void require_dtype(std::string_view op, Input input, std::initializer_list<DType> allowed);
void require_floats(std::string_view op, Input input);
void require_ids(std::string_view op, Input input);
void require_rank_at_least(std::string_view op, Input input, int rank);
/// Checks that `input` has a first axis of `rows`, one for each `unit`.
void require_rows(std::string_view op, Input input, std::int64_t rows, std::string_view unit);
void require_shape(std::string_view op, Input input, const Dims& shape);
void require_same_shape(std::string_view op, Input input, Input model);
void require_mask(std::string_view op, const TensorView* mask, Input model);
void require_data(std::string_view op, Input input);
void require_not_negative(std::string_view op, std::string_view name, std::int64_t value);
/// Checks that `count` of `what` can be numbered in a grouping.
void require_groupable(std::string_view op, std::string_view what, std::int64_t count);

/// The back ends that have kernels for an operator.
enum class Kernels { kCpuOnly, kCpuAndCuda };

/// `what` names a feature of the call that has no CUDA kernel, or is empty. If there is one, this
/// refuses an `input` that is on a GPU.
void require_cpu_for(std::string_view op, Input input, std::string_view what);

/// The `what` of `require_cpu_for`, for an exact sum of floats.
std::string_view exact_sum_without_kernel(DType data, DType result, bool accumulate);

/// The checks that must precede reading `inputs` outside a `Call`. Returns their device.
Device require_readable(std::string_view op, std::initializer_list<Input> inputs,
                        const Context& context, Kernels kernels = Kernels::kCpuOnly);

/// The largest of the ids that `mask` keeps, and at least -1. Call `require_readable` first.
core::Int128 largest_id(std::string_view op, const TensorView& ids, const TensorView* mask,
                        const Context& context);

/// Whether the total memory of `device`, free or not, is at least `bytes`.
bool could_fit(std::string_view op, core::Int128 bytes, Device device);

/// Appends an axis to a result's shape.
void append_axis(std::string_view op, Dims& shape, std::int64_t size);

/// A call whose arguments have been checked, `out` included.
class Call {
 public:
  struct Output {
    DType dtype;
    const Dims& shape;
    const std::optional<MutableTensorView>& out;
    bool accumulate = false;
    std::string_view name = "out";
    /// A second result, of the same shape and int64.
    const MutableTensorView* index = nullptr;
    /// An upper bound on the places in the result that are written, if the problem can accumulate
    /// into a result of zeros.
    std::optional<std::int64_t> writes = std::nullopt;
  };

  Call(std::string_view op, std::initializer_list<Input> inputs, const Output& output,
       const Context& context, Kernels kernels = Kernels::kCpuOnly);

  const Dims& shape() const { return result_.shape(); }

  /// Whether `result` is new and zeroed, so that the problem must accumulate into it. This is
  /// chosen when most of its pages will stay unwritten, as those then take neither time nor memory.
  bool starts_as_zeros(const TensorView& result) const {
    return is_sparse_ && result.data() != nullptr;
  }

  /// `make_problem(result)` gives the back end's problem.
  template <typename MakeProblem>
  Plan plan(const MakeProblem& make_problem) const {
    return {result_.dtype(), result_.shape(), scratch_bytes(make_problem(result_)),
            result_.device()};
  }

  /// `report_bad_id()` finds the id that the back end refused, and throws.
  template <typename MakeProblem, typename ReportBadId>
  Tensor run(const MakeProblem& make_problem, const ReportBadId& report_bad_id) const {
    Tensor result = obtain_result();
    const core::Outcome outcome = solve(make_problem(result));
    if (outcome == core::Outcome::kBadId) report_bad_id();
    if (outcome == core::Outcome::kOverflow) report_overflow();
    assert(outcome == core::Outcome::kDone);
    return result;
  }

  /// For an operator that refuses no id.
  template <typename MakeProblem>
  Tensor run(const MakeProblem& make_problem) const {
    return run(make_problem, [] {});
  }

  // For an operator with several results, which has a `Call` for each.
  const MutableTensorView& layout() const { return result_; }
  Tensor obtain_result() const;

  template <typename Problem>
  core::Outcome solve(const Problem& problem) const {
    if constexpr (requires { cuda::run(problem, context_); }) {
      if (is_on_cuda()) return cuda::run(problem, context_);
    }
    return cpu::run(problem, core::with_free_threads(context_));
  }

 private:
  bool is_on_cuda() const { return result_.device().kind == DeviceKind::kCuda; }

  template <typename Problem>
  std::size_t scratch_bytes(const Problem& problem) const {
    if constexpr (requires { cuda::scratch_bytes(problem, context_); }) {
      if (is_on_cuda()) return cuda::scratch_bytes(problem, context_);
    }
    return cpu::scratch_bytes(problem, context_);
  }

  [[noreturn]] void report_overflow() const;

  std::string_view op_;
  const Context& context_;
  MutableTensorView result_;  // `out`, or else a dense view without data.
  bool has_out_;
  bool is_sparse_;
  std::string_view null_argument_;  // One whose data is null, which only a plan allows.
};

// An operator checks its arguments in one function, which ends with `finish(call, make_problem,
// report_bad_id)`. These are the two ways to finish, so a plan cannot differ from the call.

inline constexpr auto kPlan = [](const Call& call, const auto& make_problem,
                                 const auto&... /*report_bad_id*/) {
  return call.plan(make_problem);
};

inline constexpr auto kRun = [](const Call& call, const auto& make_problem,
                                const auto&... report_bad_id) {
  return call.run(make_problem, report_bad_id...);
};

}  // namespace segbin::ops
