#include "ops/bad_id.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "core/elements.h"
#include "core/shape.h"

namespace segbin::ops {
namespace {

using core::Int128;
using core::Range;

/// Reads a view one block at a time. It reuses its buffer, because touching fresh pages would cost
/// more than the search.
class Block {
 public:
  explicit Block(const TensorView& view) : view_(view) {}

  void read(std::string_view op, Range range, const Context& context) {
    bits_.resize(range.size);
    if (view_.device().kind == DeviceKind::kCuda) {
      cuda::read_integers(op, view_, range, bits_.data(), context);
    } else {
      core::Elements(view_).read(range, bits_.data());
    }
  }

  /// Wide enough for both int64 and uint64.
  Int128 operator[](std::int64_t i) const {
    if (view_.dtype() == DType::kUInt64) return static_cast<std::uint64_t>(bits_[i]);
    return bits_[i];
  }

 private:
  const TensorView& view_;
  std::vector<std::int64_t> bits_;
};

/// The positions to search. A GPU finds the exact position itself, because copying each block to
/// the host would cost a wait.
Range suspects(std::string_view op, std::initializer_list<Input> inputs, Bound bound,
               const Context& context, const Unchecked& unchecked) {
  const TensorView& first_ids = *inputs.begin()->view;
  if (first_ids.device() == Device()) return {0, first_ids.size()};
  std::int64_t first = first_ids.size();
  for (const Input& input : inputs) {
    const cuda::BadIdSearch search{*input.view, bound.end, unchecked.mask, first_ids,
                                   unchecked.ignore};
    first = std::min(first, cuda::first_bad_id(op, search, context));
  }
  return {first, first < first_ids.size() ? 1 : 0};
}

}  // namespace

void report_bad_id(std::string_view op, std::initializer_list<Input> inputs, Bound bound,
                   const Context& context, const Unchecked& unchecked) {
  std::vector<Block> ids;
  ids.reserve(inputs.size());
  for (const Input& input : inputs) ids.emplace_back(*input.view);
  std::optional<Block> mask;
  if (unchecked.mask != nullptr) mask.emplace(*unchecked.mask);

  for (const Range block : core::Chunks(suspects(op, inputs, bound, context, unchecked), 1 << 16)) {
    for (Block& of_input : ids) of_input.read(op, block, context);
    if (mask) mask->read(op, block, context);
    for (std::int64_t i = 0; i < block.size; ++i) {
      if (mask && (*mask)[i] == 0) continue;
      if (unchecked.ignore && ids[0][i] == *unchecked.ignore) continue;
      for (std::size_t which = 0; which < ids.size(); ++which) {
        const Int128 id = ids[which][i];
        if (id >= 0 && id < bound.end) continue;
        const Input& input = inputs.begin()[which];
        const Dims position = core::unravel(block.first + i, input.view->shape());
        const core::Where where(op, input.name, &position);
        if (id < 0 && bound.is_inferred) {
          fail(ErrorCode::kIdOutOfRange, where, "must not be negative, got ", id);
        }
        fail(ErrorCode::kIdOutOfRange, where, "must be in [0, ", bound.end, "), got ", id);
      }
    }
  }
  fail(ErrorCode::kIdOutOfRange, op, "an id was out of range, but changed during the call");
}

}  // namespace segbin::ops
