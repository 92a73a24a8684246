#include <array>
#include <cmath>
#include <limits>

#include "core/elements.h"
#include "core/float_mode.h"
#include "core/parallel.h"
#include "cpu/backend.h"

namespace segbin::cpu {
namespace {

using core::Range;

constexpr std::int64_t kBlock = 512;

/// A block of any dtype, exactly: each element is `nearest + rest`. Only 64-bit integers have a
/// rest, without which neighbours above 2^53 would pass as equal.
struct ExactBlock {
  ExactBlock(const core::Elements& elements, Range block) {
    elements.read(block, nearest);
    if (elements.dtype() != DType::kInt64 && elements.dtype() != DType::kUInt64) return;
    std::int64_t bits[kBlock];
    elements.read(block, bits);
    for (std::int64_t i = 0; i < block.size; ++i) {
      // The rest is small, so its low 64 bits are enough for either sign.
      const auto rounded = static_cast<core::Int128>(nearest[i]);
      rest[i] = static_cast<double>(static_cast<std::int64_t>(bits[i] - rounded));
    }
  }

  double nearest[kBlock];
  double rest[kBlock] = {};
};

double relative_error(double actual, double golden, double rest_difference) {
  if (std::isfinite(actual) && std::isfinite(golden)) {
    return std::abs(actual - golden + rest_difference) / (std::abs(golden) + 1e-7);
  }
  const bool match = actual == golden || (std::isnan(actual) && std::isnan(golden));
  return match ? 0 : std::numeric_limits<double>::infinity();
}

struct Summary {
  void add(const Summary& later) {
    sum += later.sum;
    if (later.largest > largest) {
      largest = later.largest;
      largest_position = later.largest_position;
    }
  }

  double sum = 0;
  double largest = -1;
  std::int64_t largest_position = 0;
};

Summary summarise(const core::Elements& actual, const core::Elements& golden, Range range,
                  const MutableTensorView* errors) {
  Summary summary;
  for (const Range block : core::Chunks(range, kBlock)) {
    const ExactBlock a(actual, block);
    const ExactBlock g(golden, block);
    double error[kBlock];
    for (std::int64_t i = 0; i < block.size; ++i) {
      error[i] = relative_error(a.nearest[i], g.nearest[i], a.rest[i] - g.rest[i]);
      summary.add({error[i], error[i], block.first + i});
    }
    if (errors != nullptr) core::MutableElements(*errors).write(block, error);
  }
  return summary;
}

}  // namespace

core::RelativeErrors relative_errors(const TensorView& actual, const TensorView& golden,
                                     const MutableTensorView* errors, const Context& context) {
  const core::StandardFloatMode mode;
  const core::Elements actual_elements(actual);
  const core::Elements golden_elements(golden);
  const Range all{0, actual.size()};
  const auto size = static_cast<double>(all.size);

  // The parts depend only on the size, so the mean has the same bits for any number of threads.
  std::array<Summary, 256> summaries;
  const std::int64_t parts = std::min(core::ceil_div(all.size, 8 * kBlock), std::ssize(summaries));
  core::parallel_for(core::Threads(context).for_work(2 * size), parts, [&](std::int64_t part, int) {
    summaries[part] = summarise(actual_elements, golden_elements, all.part(part, parts), errors);
  });
  Summary total;
  for (std::int64_t part = 0; part < parts; ++part) total.add(summaries[part]);
  return {total.sum / size, total.largest, total.largest_position};
}

}  // namespace segbin::cpu
