// The rules that the segment functions and the graph functions share.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/group_problems.h"
#include "ops/call.h"

namespace segbin::ops {

core::Segmentation segmentation_of(const Segments& segments);

/// Checks that `segments` has one id for each row of `data`.
void require_ids_for_rows(std::string_view op, Input data, const core::Segmentation& segments);

/// Checks that `count` of `what` can be numbered in a grouping.
void require_groupable(std::string_view op, std::string_view what, std::int64_t count);

/// Checks ids that are to be grouped, on their own.
void require_groupable(std::string_view op, const core::Segmentation& segments);

/// Throws for the first id that is out of range.
[[noreturn]] void report_bad_segment_id(std::string_view op, const core::Segmentation& segments,
                                        const Context& context);

void require_floats_or_wide_integers(std::string_view op, Input input);

/// Checks that `input` has a first axis of `rows`, one for each `unit`.
void require_rows(std::string_view op, Input input, std::int64_t rows, std::string_view unit);

/// Checks the `index` that a forward pass may fill beside `result`.
void require_index_result(std::string_view op, Reduce reduce,
                          const std::optional<MutableTensorView>& index, const Call& result,
                          std::initializer_list<Input> inputs, const Context& context);

/// Checks the `index` that a backward pass needs for an extreme, and takes for nothing else.
void require_index_input(std::string_view op, Reduce reduce, const TensorView* index, Input grad);

inline Dims with_rows(Dims shape, std::int64_t rows) {
  shape[0] = rows;
  return shape;
}

}  // namespace segbin::ops
