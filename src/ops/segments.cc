#include "segbin/segments.h"

#include <algorithm>
#include <limits>
#include <memory>
#include <utility>
#include <vector>

#include "core/overlap.h"
#include "ops/bad_id.h"
#include "ops/groupings.h"

namespace segbin {
namespace {

constexpr std::string_view kOp = "Segments";
constexpr std::string_view kFromOffsets = "Segments.from_offsets";
constexpr std::int64_t kMostRows = std::numeric_limits<std::int32_t>::max();
constexpr ops::Kernels kKernels = ops::Kernels::kCpuAndCuda;

core::Groups groups_of(std::string_view op, const Segments::Arrays& arrays) {
  ops::require_readable(op, {{"offsets", &arrays.offsets}}, {});
  return ops::groups_of(arrays.offsets, ops::optional_view(arrays.order));
}

std::int32_t* numbers_in(const MutableTensorView& view) {
  return static_cast<std::int32_t*>(view.data());
}

TensorView first_of(const TensorView& numbers, std::int64_t count) {
  return TensorView(numbers.data(), DType::kInt32, {count}).on(numbers.device());
}

/// One of the arrays for a grouping of `input`.
Tensor allocate(std::string_view op, const TensorView& input, const Dims& shape,
                const Context& context) {
  const Device device = input.device();
  if (device == Device()) {
    return ops::allocate_grouping(op, input.size(), [&] { return Tensor(DType::kInt32, shape); });
  }
  const std::int64_t bytes = TensorView(nullptr, DType::kInt32, shape).size() * 4;
  const std::shared_ptr<void> memory = cuda::allocate(op, device, bytes, context);
  return Tensor(MutableTensorView(memory.get(), DType::kInt32, shape).on(device), memory);
}

/// Checks an array that the caller gives for the grouping of `input`.
void require_room(std::string_view op, ops::Input room, const Dims& shape, ops::Input input) {
  ops::require_readable(op, {input, room}, {}, kKernels);
  ops::require_numbers(op, room.name, *room.view, kKernels);
  ops::require_shape(op, room, shape);
  if (core::overlap(*room.view, *input.view)) {
    ops::fail(ErrorCode::kInvalidValue, {op, room.name}, "must not overlap ", input.name);
  }
}

void require_groupable_ids(const TensorView& ids, std::int64_t count, const Context& context) {
  const ops::Input input{"segment_ids", &ids};
  ops::require_ids(kOp, input);
  ops::require_rank_at_least(kOp, input, 1);
  ops::require_groupable(kOp, "segment_ids' size", ids.size());
  ops::require_groupable(kOp, "num_segments", count);
  ops::require_readable(kOp, {input}, context, kKernels);
}

Segments::Arrays group(const TensorView& ids, const Segments::Storage& out, OutOfRange out_of_range,
                       const Context& context) {
  const std::int64_t count = out.offsets.size() - 1;
  core::Keys keys{.ids = &ids, .length = ids.size(), .bins = count, .out_of_range = out_of_range};
  const bool is_on_cpu = ids.device() == Device();
  const cuda::SegmentArrays arrays{numbers_in(out.offsets), numbers_in(out.segment_ids),
                                   numbers_in(out.order)};
  const core::Outcome outcome = is_on_cpu ? cpu::copy_ids(keys, arrays.ids, context)
                                          : cuda::group(kOp, keys, arrays, context);
  if (outcome != core::Outcome::kDone) {
    ops::report_bad_id(kOp, {{"segment_ids", &ids}}, {count}, context);
  }
  // On a GPU `order` keeps its full length, as reading the number of kept rows would need a wait.
  if (!is_on_cpu) return {out.offsets, out.segment_ids, out.order};
  keys.ids = &out.segment_ids;
  keys.out_of_range = OutOfRange::kDrop;
  cpu::group(kOp, keys, static_cast<std::uint32_t*>(out.order.data()),
             static_cast<std::uint32_t*>(out.offsets.data()), core::with_free_threads(context));
  return {out.offsets, out.segment_ids, first_of(out.order, arrays.offsets[count])};
}

/// Checks as `ops::require_offsets` does, and returns the last offset. On a GPU the offsets may
/// have any integer dtype.
std::int64_t checked_end(std::string_view op, const TensorView& offsets, std::int64_t most,
                         bool is_from_0, const Context& context) {
  if (offsets.device() == Device()) {
    ops::require_offsets(op, offsets, most, is_from_0);
    return offsets.values<std::int32_t>().back();
  }
  ops::require_shape_of_offsets(op, offsets);
  const auto [first, last, falls] = cuda::survey_offsets(op, offsets, context);
  if (falls == 0 && first >= 0 && (first == 0 || !is_from_0) && last <= most) return last;

  // The offsets are bad. Copy them to the host, whose check gives the precise error.
  if (op == kFromOffsets) ops::require_below(op, "offsets", offsets, kMostRows + 1, context);
  std::vector<std::int64_t> values(offsets.size());
  cuda::read_integers(op, offsets, {0, offsets.size()}, values.data(), context);
  const std::vector<std::int32_t> copy(values.begin(), values.end());
  ops::require_offsets(op, copy, most, is_from_0);
  ops::fail(ErrorCode::kInvalidValue, {op, "offsets"}, "were bad, but changed during the call");
}

void require_copyable_offsets(const TensorView& offsets, const Context& context) {
  const ops::Input input{"offsets", &offsets};
  ops::require_ids(kFromOffsets, input);
  ops::require_groupable(kFromOffsets, "offsets' size", offsets.size());
  ops::require_readable(kFromOffsets, {input}, context, kKernels);
}

/// Checks the offsets, copies them to `out` as int32, and returns the last one.
std::int64_t copy_offsets(const TensorView& offsets, const MutableTensorView& out,
                          const Context& context) {
  if (offsets.device() != Device()) {
    const std::int64_t end = checked_end(kFromOffsets, offsets, kMostRows, false, context);
    cuda::copy_as_int32(kFromOffsets, offsets, numbers_in(out), context);
    return end;
  }
  const core::Keys keys{.ids = &offsets, .length = offsets.size(), .bins = kMostRows + 1};
  if (cpu::copy_ids(keys, numbers_in(out), context) != core::Outcome::kDone) {
    ops::report_bad_id(kFromOffsets, {{"offsets", &offsets}}, {keys.bins}, context);
  }
  return checked_end(kFromOffsets, out, kMostRows, false, context);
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
  std::int64_t rows;
  std::optional<Tensor> memory[3] = {};  // None for a view.
  TensorView no_ids{nullptr, DType::kInt32, {0}};
};

Segments Segments::holding(std::string_view op, Stored&& stored) {
  Segments segments;
  segments.stored_ = ops::allocate_grouping(
      op, stored.rows, [&] { return std::make_shared<const Stored>(std::move(stored)); });
  return segments;
}

Segments::Segments(const TensorView& segment_ids, std::int64_t num_segments,
                   OutOfRange out_of_range, const Context& context) {
  require_groupable_ids(segment_ids, num_segments, context);
  const Tensor offsets = allocate(kOp, segment_ids, {num_segments + 1}, context);
  const Tensor ids = allocate(kOp, segment_ids, segment_ids.shape(), context);
  const Tensor order = allocate(kOp, segment_ids, {segment_ids.size()}, context);
  const Arrays arrays = group(segment_ids, {offsets, ids, order}, out_of_range, context);
  *this = holding(kOp, {arrays, segment_ids.size(), {offsets, ids, order}});
}

Segments Segments::from_ids_into(const TensorView& segment_ids, const Storage& out,
                                 OutOfRange out_of_range, const Context& context) {
  const std::int64_t count = std::max<std::int64_t>(out.offsets.size() - 1, 0);
  require_groupable_ids(segment_ids, count, context);
  const ops::Input input{"segment_ids", &segment_ids};
  const ops::Input offsets{"out.offsets", &out.offsets};
  const ops::Input ids{"out.segment_ids", &out.segment_ids};
  require_room(kOp, offsets, {count + 1}, input);
  for (const ops::Input other : {input, offsets})
    require_room(kOp, ids, segment_ids.shape(), other);
  for (const ops::Input other : {input, offsets, ids}) {
    require_room(kOp, {"out.order", &out.order}, {segment_ids.size()}, other);
  }
  return holding(kOp, {group(segment_ids, out, out_of_range, context), segment_ids.size()});
}

Segments Segments::from_offsets(const TensorView& offsets, const Context& context) {
  require_copyable_offsets(offsets, context);
  const Tensor copy = allocate(kFromOffsets, offsets, offsets.shape(), context);
  return holding(kFromOffsets, {{copy}, copy_offsets(offsets, copy, context), {copy}});
}

Segments Segments::from_offsets_into(const TensorView& offsets, const MutableTensorView& out,
                                     const Context& context) {
  require_copyable_offsets(offsets, context);
  require_room(kFromOffsets, {"out", &out}, offsets.shape(), {"offsets", &offsets});
  return holding(kFromOffsets, {{out}, copy_offsets(offsets, out, context)});
}

Segments Segments::view_of(const Arrays& arrays, const Context& context) {
  const auto& [offsets, ids, order] = arrays;
  ops::require_numbers(kOp, "offsets", offsets, kKernels);
  if (ids.has_value() != order.has_value()) {
    ops::fail(ErrorCode::kInvalidValue, kOp, "segment_ids and order must be given together");
  }
  if (!ids || !order) {
    return holding(kOp, {arrays, checked_end(kOp, offsets, kMostRows, false, context)});
  }
  ops::require_numbers(kOp, "segment_ids", *ids, kKernels);
  ops::require_numbers(kOp, "order", *order, kKernels);
  const Device device = ops::require_readable(
      kOp, {{"offsets", &offsets}, {"segment_ids", &*ids}, {"order", &*order}}, {}, kKernels);
  // A GPU sizes its scratch memory by the number of ids, so the groups may hold no more rows.
  const std::int64_t most =
      device == Device() ? order->size() : std::min(order->size(), ids->size());
  const std::int64_t end = checked_end(kOp, offsets, most, true, context);
  ops::require_below(kOp, "order", first_of(*order, end), ids->size(), context);
  return holding(kOp, {arrays, ids->size()});
}

const Segments::Arrays& Segments::arrays() const noexcept { return stored_->arrays; }

const TensorView& Segments::segment_ids() const noexcept {
  const std::optional<TensorView>& ids = stored_->arrays.segment_ids;
  return ids ? *ids : stored_->no_ids;
}

std::int64_t Segments::num_segments() const noexcept { return arrays().offsets.size() - 1; }

std::int64_t Segments::num_rows() const noexcept { return stored_->rows; }

Tensor Segments::counts() const {
  const core::Groups groups = groups_of("Segments.counts", arrays());
  return tabulate(groups.count, [&](std::int64_t group) { return groups.size_of(group); });
}

Tensor Segments::offsets() const {
  const core::Groups groups = groups_of("Segments.offsets", arrays());
  return tabulate(groups.count + 1, [&](std::int64_t end) {
    return groups.entries_of({0, end}).size;
  });
}

Tensor Segments::order() const {
  const core::Groups groups = groups_of("Segments.order", arrays());
  const core::Range entries = groups.entries();
  return tabulate(entries.size, [&](std::int64_t i) { return groups.row_of(entries.first + i); });
}

}  // namespace segbin
