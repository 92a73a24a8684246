#include "ops/segmented.h"

#include <limits>

#include "core/overlap.h"
#include "ops/bad_id.h"

namespace segbin::ops {
namespace {

void refuse_index_unless_extreme(std::string_view op, Reduce reduce) {
  if (core::is_extreme(reduce)) return;
  fail(ErrorCode::kInvalidValue, op, "only max and min have an index, but reduce is ",
       reduce == Reduce::kSum ? "sum" : "mean");
}

}  // namespace

core::Segmentation segmentation_of(const Segments& segments) {
  return {segments.segment_ids(), segments.num_segments(), OutOfRange::kDrop,
          core::StoredSegments::of(segments).groups.view()};
}

void require_ids_for_rows(std::string_view op, Input data, const core::Segmentation& segments) {
  require_ids(op, {"segment_ids", &segments.ids});
  require_rank_at_least(op, data, 1);
  const std::int64_t rows = data.view->shape()[0];
  if (segments.ids.rank() != 1 || segments.ids.size() != rows) {
    fail(ErrorCode::kInvalidShape, op, "segment_ids must have shape ", Dims{rows},
         ", one id for each row of ", data.name, ", got ", segments.ids.shape());
  }
  require_not_negative(op, "num_segments", segments.count);
}

void require_groupable(std::string_view op, std::string_view what, std::int64_t count) {
  require_not_negative(op, what, count);
  if (count <= std::numeric_limits<std::int32_t>::max()) return;
  fail(ErrorCode::kInvalidValue, op, what, " must be below 2^31, got ", count);
}

void require_groupable(std::string_view op, const core::Segmentation& segments) {
  require_ids(op, {"segment_ids", &segments.ids});
  if (segments.ids.rank() != 1) {
    fail(ErrorCode::kInvalidShape, op, "segment_ids must have rank 1, got shape ",
         segments.ids.shape());
  }
  require_groupable(op, "the length of segment_ids", segments.ids.size());
  require_groupable(op, "num_segments", segments.count);
}

void report_bad_segment_id(std::string_view op, const core::Segmentation& segments,
                           const Context& context) {
  report_bad_id(op, {{"segment_ids", &segments.ids}}, {segments.count}, context);
}

void require_floats_or_wide_integers(std::string_view op, Input input) {
  require_dtype(op, input,
                {DType::kFloat16, DType::kBFloat16, DType::kFloat32, DType::kFloat64, DType::kInt32,
                 DType::kInt64});
}

void require_rows(std::string_view op, Input input, std::int64_t rows, std::string_view unit) {
  require_rank_at_least(op, input, 1);
  if (input.view == nullptr || input.view->shape()[0] == rows) return;
  fail(ErrorCode::kInvalidShape, op, input.name, " must have ", rows, " rows, one for each ", unit,
       ", got shape ", input.view->shape());
}

void require_index_result(std::string_view op, Reduce reduce,
                          const std::optional<MutableTensorView>& index, const Call& result,
                          std::initializer_list<Input> inputs, const Context& context) {
  if (!index) return;
  refuse_index_unless_extreme(op, reduce);
  const Call checked(op, inputs, {DType::kInt64, result.shape(), index, false, "index"}, context);
  if (index->data() != nullptr && result.layout().data() != nullptr &&
      core::overlap(*index, result.layout())) {
    fail(ErrorCode::kInvalidValue, op, "index must not overlap out");
  }
}

void require_index_input(std::string_view op, Reduce reduce, const TensorView* index, Input grad) {
  if (index != nullptr) {
    refuse_index_unless_extreme(op, reduce);
  } else if (core::is_extreme(reduce)) {
    fail(ErrorCode::kInvalidValue, op, "max and min need the index that the forward pass gave");
  }
  require_dtype(op, {"index", index}, {DType::kInt64});
  require_same_shape(op, {"index", index}, grad);
}

}  // namespace segbin::ops
