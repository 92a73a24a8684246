#include "ops/groupings.h"

#include <algorithm>

#include "ops/bad_id.h"

namespace segbin::ops {

void require_numbers(std::string_view op, std::string_view name, const TensorView& view,
                     Kernels kernels) {
  require_dtype(op, {name, &view}, {DType::kInt32});
  require_readable(op, {{name, &view}}, {}, kernels);
  if (view.is_dense() && view.size() >> 31 == 0) return;
  fail(ErrorCode::kInvalidValue, {op, name}, "must be contiguous, with fewer than 2^31 elements");
}

void require_shape_of_offsets(std::string_view op, const TensorView& offsets) {
  if (offsets.rank() == 1 && offsets.size() > 0) return;
  fail(ErrorCode::kInvalidShape, {op, "offsets"}, "must be 1-D and not empty, got shape ",
       offsets.shape());
}

void require_offsets(std::string_view op, const TensorView& offsets, std::int64_t most,
                     bool is_from_0) {
  const std::span<const std::int32_t> values = offsets.values<std::int32_t>();
  require_shape_of_offsets(op, offsets);
  int falls = 0;  // Found without a branch, so that the loop is vectorised.
  for (std::size_t i = 1; i < values.size(); ++i)
    falls |= static_cast<int>(values[i] < values[i - 1]);
  if (falls != 0) {
    const auto fallen = std::ranges::is_sorted_until(values);
    const Dims position{fallen - values.begin()};
    fail(ErrorCode::kInvalidValue, {op, "offsets", &position}, "must not be below the one before, ",
         fallen[-1], ", got ", *fallen);
  }
  if (values.front() < 0 || (is_from_0 && values.front() > 0) || values.back() > most) {
    fail(ErrorCode::kInvalidValue, {op, "offsets"}, "must run from 0 to at most ", most, ", got ",
         values.front(), " to ", values.back());
  }
}

void require_below(std::string_view op, std::string_view name, const TensorView& numbers,
                   std::int64_t end, const Context& context) {
  const core::Keys keys{.ids = &numbers, .length = numbers.size(), .bins = end};
  const bool are_below =
      numbers.device() == Device()
          ? cpu::check_ids(keys, context) == core::Outcome::kDone
          : cuda::first_bad_id(op, {numbers, end, nullptr, numbers, {}}, context) == numbers.size();
  if (are_below) return;
  report_bad_id(op, {{name, &numbers}}, {end}, context);
}

}  // namespace segbin::ops
