#include "ops/bad_id.h"

#include <string>
#include <vector>

#include "core/elements.h"
#include "core/shape.h"

namespace segbin::ops {
namespace {

using core::Int128;
using core::Range;

/// Wide enough for both int64 and uint64.
std::vector<Int128> read_ids(std::string_view op, const TensorView& view, Range range) {
  std::vector<std::int64_t> bits(range.size);
  if (view.device().kind == DeviceKind::kCuda) {
    cuda::read_integers(op, view, range, bits.data());
  } else {
    core::Elements(view).read(range, bits.data());
  }
  std::vector<Int128> ids(bits.begin(), bits.end());
  if (view.dtype() == DType::kUInt64) {
    for (Int128& id : ids) id = static_cast<std::uint64_t>(id);
  }
  return ids;
}

std::string subscript(const Input& input, std::int64_t position) {
  std::string indices;
  for (const std::int64_t index : core::unravel(position, input.view->shape())) {
    indices += (indices.empty() ? "" : ", ") + std::to_string(index);
  }
  return std::string(input.name) + (indices.empty() ? "" : "[" + indices + "]");
}

}  // namespace

void report_bad_id(std::string_view op, std::initializer_list<Input> inputs, Bound bound,
                   const Unchecked& unchecked) {
  for (const Range block : core::Chunks({0, inputs.begin()->view->size()}, 1 << 16)) {
    std::vector<std::vector<Int128>> ids;
    for (const Input& input : inputs) ids.push_back(read_ids(op, *input.view, block));
    const std::vector<Int128> kept = unchecked.mask != nullptr
                                         ? read_ids(op, *unchecked.mask, block)
                                         : std::vector<Int128>(block.size, 1);
    for (std::int64_t i = 0; i < block.size; ++i) {
      if (kept[i] == 0 || (unchecked.ignore && ids[0][i] == *unchecked.ignore)) continue;
      for (std::size_t which = 0; which < ids.size(); ++which) {
        const Int128 id = ids[which][i];
        if (id >= 0 && id < bound.end) continue;
        const std::string element = subscript(inputs.begin()[which], block.first + i);
        if (id < 0 && bound.is_inferred) {
          fail(ErrorCode::kIdOutOfRange, op, element, " must not be negative, got ", id);
        }
        fail(ErrorCode::kIdOutOfRange, op, element, " must be in [0, ", bound.end, "), got ", id);
      }
    }
  }
  fail(ErrorCode::kIdOutOfRange, op, "an id was out of range, but changed during the call");
}

}  // namespace segbin::ops
