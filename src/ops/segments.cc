#include "segbin/segments.h"

#include <limits>
#include <memory>
#include <vector>

#include "ops/bad_id.h"
#include "ops/groupings.h"

namespace segbin {
namespace {

constexpr std::string_view kOp = "Segments";
constexpr std::int64_t kMostRows = std::numeric_limits<std::int32_t>::max();

core::Groups groups_of(const Segments::Arrays& arrays) {
  return ops::groups_of(arrays.offsets, ops::optional_view(arrays.order));
}

/// Gives `value(i)` for each `i` below `size`.
template <typename Value>
Tensor tabulate(std::int64_t size, const Value& value) {
  Tensor result(DType::kInt64, {size});
  std::int64_t* const values = result.values<std::int64_t>().data();
  for (std::int64_t i = 0; i < size; ++i) values[i] = value(i);
  return result;
}

}  // namespace

struct Segments::Stored {
  Arrays arrays;
  std::vector<Tensor> memory = {};  // None for a view.
  TensorView no_ids{nullptr, DType::kInt32, {0}};
};

Segments::Segments(const TensorView& segment_ids, std::int64_t num_segments,
                   OutOfRange out_of_range, const Context& context) {
  const ops::Input input{"segment_ids", &segment_ids};
  const std::int64_t size = segment_ids.size();
  ops::require_ids(kOp, input);
  ops::require_rank_at_least(kOp, input, 1);
  ops::require_groupable(kOp, "segment_ids' size", size);
  ops::require_groupable(kOp, "num_segments", num_segments);
  ops::require_readable(kOp, {input}, context);

  const auto stored = ops::allocate_grouping(kOp, size, [&] {
    const Tensor offsets(DType::kInt32, {num_segments + 1});
    const Tensor ids(DType::kInt32, segment_ids.shape());
    const Tensor order(DType::kInt32, {size});
    return std::make_shared<Stored>(Stored{{offsets, ids, order}, {offsets, ids, order}});
  });
  const Tensor& offsets = stored->memory[0];
  const Tensor& ids = stored->memory[1];
  const Tensor& order = stored->memory[2];
  core::Keys keys{
      .ids = &segment_ids, .length = size, .bins = num_segments, .out_of_range = out_of_range};
  if (cpu::copy_ids(keys, ids.values<std::int32_t>().data(), context) != core::Outcome::kDone) {
    ops::report_bad_id(kOp, {input}, {num_segments}, context);
  }
  keys.ids = &ids;
  keys.out_of_range = OutOfRange::kDrop;
  cpu::group(kOp, keys, ops::writable_numbers(order), ops::writable_numbers(offsets),
             core::with_free_threads(context));
  stored->arrays.order =
      TensorView(order.data(), DType::kInt32, {offsets.values<std::int32_t>().back()});
  stored_ = stored;
}

Segments Segments::from_offsets(const TensorView& offsets, const Context& context) {
  constexpr std::string_view kFromOffsets = "Segments.from_offsets";
  const ops::Input input{"offsets", &offsets};
  ops::require_ids(kFromOffsets, input);
  ops::require_groupable(kFromOffsets, "offsets' size", offsets.size());
  ops::require_readable(kFromOffsets, {input}, context);
  Segments segments;
  segments.stored_ = ops::allocate_grouping(kFromOffsets, offsets.size(), [&] {
    const Tensor copy(DType::kInt32, offsets.shape());
    return std::make_shared<const Stored>(Stored{{copy}, {copy}});
  });
  const Tensor& copy = segments.stored_->memory[0];
  const core::Keys keys{.ids = &offsets, .length = offsets.size(), .bins = kMostRows + 1};
  if (cpu::copy_ids(keys, copy.values<std::int32_t>().data(), context) != core::Outcome::kDone) {
    ops::report_bad_id(kFromOffsets, {input}, {keys.bins}, context);
  }
  ops::require_offsets(kFromOffsets, copy, kMostRows, false);
  return segments;
}

Segments Segments::view_of(const Arrays& arrays, const Context& context) {
  const auto& [offsets, ids, order] = arrays;
  ops::require_numbers(kOp, "offsets", offsets);
  if (ids.has_value() != order.has_value()) {
    ops::fail(ErrorCode::kInvalidValue, kOp, "segment_ids and order must be given together");
  }
  if (ids && order) {
    ops::require_numbers(kOp, "segment_ids", *ids);
    ops::require_numbers(kOp, "order", *order);
  }
  ops::require_offsets(kOp, offsets, order ? order->size() : kMostRows, order.has_value());
  if (ids && order) {
    const TensorView kept(order->data(), DType::kInt32, {offsets.values<std::int32_t>().back()});
    ops::require_below(kOp, "order", kept, ids->size(), context);
  }
  Segments segments;
  segments.stored_ = ops::allocate_grouping(
      kOp, 0, [&] { return std::make_shared<const Stored>(Stored{arrays}); });
  return segments;
}

const Segments::Arrays& Segments::arrays() const noexcept { return stored_->arrays; }

const TensorView& Segments::segment_ids() const noexcept {
  const std::optional<TensorView>& ids = stored_->arrays.segment_ids;
  return ids ? *ids : stored_->no_ids;
}

std::int64_t Segments::num_segments() const noexcept { return arrays().offsets.size() - 1; }

Tensor Segments::counts() const {
  const core::Groups groups = groups_of(arrays());
  return tabulate(groups.count, [&](std::int64_t group) { return groups.size_of(group); });
}

Tensor Segments::offsets() const {
  const core::Groups groups = groups_of(arrays());
  return tabulate(groups.count + 1, [&](std::int64_t end) {
    return groups.entries_of({0, end}).size;
  });
}

Tensor Segments::order() const {
  const core::Groups groups = groups_of(arrays());
  const core::Range entries = groups.entries();
  return tabulate(entries.size, [&](std::int64_t i) { return groups.row_of(entries.first + i); });
}

}  // namespace segbin
