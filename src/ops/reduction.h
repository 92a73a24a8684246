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

  /// The shape of `out` without any axis of fractions, or null. It may be in `room`.
  const Dims* shape_of_out(std::optional<Dims>& room) const;

  const SegmentReduceOptions& options;
  Recipe recipe;
  std::span<const double> fractions;
  bool has_fraction_axis = false;
  /// The part of it that has no CUDA kernel, in words, if any.
  std::string_view cpu_only_part;
  Kernels kernels;
  /// Whether it can continue from a result of zeros.
  bool is_plain_sum;
  /// If not, its problem is a member of a joint one.
  bool is_alone = true;
};

/// The data of a call, cut into segments. All its reductions share it.
class Source {
 public:
  /// `request` may tell the number of segments.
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

/// A request of a source, with its result checked.
class Reduction {
 public:
  Reduction(const Source& source, const Request& request);
  Reduction(const Reduction&) = delete;

  const Call& call() const { return call_; }

  /// It lasts as long as this and `result`.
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
