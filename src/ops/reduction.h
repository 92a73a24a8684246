// One check for every reduction by segment, driven by its reducer's traits.
#pragma once

#include <span>
#include <string_view>

#include "ops/gaps.h"
#include "ops/result_dtypes.h"
#include "ops/segmentation.h"

namespace segbin::ops {

/// What a call asks of one reducer, checked as far as it can be without the ids.
struct Request {
  Request(std::string_view op, DType data, const SegmentReduceOptions& given);

  /// The shape of `out` without its axis of quantiles, or null if there is no `out`. The result may
  /// point into `room`.
  const Dims* shape_of_out(std::optional<Dims>& room) const;

  const SegmentReduceOptions& options;
  Recipe recipe;
  std::span<const double> fractions;
  bool has_fraction_axis = false;
  /// Names the feature of the request that has no CUDA kernel, for the error. Empty if there is
  /// none.
  std::string_view cpu_only_part;
  Kernels kernels;
  /// Whether accumulating into a result of zeros gives the same result as overwriting it.
  bool is_plain_sum;
  /// False for one of several statistics, whose problem is a member of a `JointProblem`.
  bool is_alone = true;
};

/// The data of a call, cut into segments. All its reductions share it.
class Source {
 public:
  /// If `ids` has no number of segments, it is taken from the `out` of `request`, or inferred.
  Source(std::string_view op, const TensorView& data, const SegmentIds& ids, const Request& request,
         const Context& context);

  void report_bad_id() const { segments_.report_bad_id(); }

 private:
  friend class Reduction;

  std::string_view op_;
  const TensorView& data_;
  const SegmentIds& ids_;
  const Context& context_;
  std::optional<Dims> out_shape_;
  Segmentation segments_;
  CheckedGaps gaps_;
  Permuted permuted_;
  const TensorView& rows_;
};

/// One `Request` applied to a `Source`, with its result's shape and `out` checked.
class Reduction {
 public:
  Reduction(const Source& source, const Request& request);
  Reduction(const Reduction&) = delete;

  const Call& call() const { return call_; }

  /// The problem refers to this object and to `result`, so both must outlive it.
  reducers::ReduceProblem problem(const MutableTensorView& result);

 private:
  static Call checked_call(const Source& source, const Request& request);

  const Source& source_;
  const Request& request_;
  Call call_;
  Permuted slots_;
  Permuted index_slots_;
};

}  // namespace segbin::ops
