// A float is an integer multiple of 2^-149: a 24-bit integer, shifted to one of 254 bit positions.
// A cell has a 64-bit digit for every few positions. Each digit has so many spare high bits that an
// element takes one addition and never carries. The digits are combined into one number only when
// the cell is rounded.
#include "cuda/exact_sums.h"

#include <bit>

#include "core/fail.h"
#include "cuda/block_tables.h"
#include "cuda/readers.h"
#include "cuda/slots.h"

namespace segbin::cuda {
namespace {

using reducers::kMinusInfinity;
using reducers::kPlusInfinity;

constexpr int kPlaces = 256;
constexpr int kSignificandBits = 24;
constexpr int kLeastExponent = -149;

struct Term {
  int digit;
  std::int64_t value;
  /// Any `reducers::NotFinite`. The value is then 0.
  Counter flags;
};

/// Laid out as `[digits + 1][cells]`, with the flags last. Most data reaches few digits, and those
/// then fill whole lines of the cache.
struct Digits {
  __host__ __device__ int count() const { return kPlaces >> shift; }
  __device__ Counter& at(int digit, std::int64_t cell) const { return words[digit * cells + cell]; }
  __device__ Counter& flags(std::int64_t cell) const { return at(count(), cell); }

  __device__ Term term_of(float element) const {
    constexpr std::uint32_t kOne = 1U << (kSignificandBits - 1);
    const auto bits = std::bit_cast<std::uint32_t>(element);
    const bool is_negative = bits >> 31 != 0;
    const auto exponent = static_cast<int>(bits / kOne & 0xFF);
    const std::uint32_t fraction = bits % kOne;
    if (exponent == 0xFF) {
      const Counter infinity = is_negative ? kMinusInfinity : kPlusInfinity;
      return {0, 0, fraction != 0 ? Counter{kPlusInfinity | kMinusInfinity} : infinity};
    }
    const int place = std::max(exponent - 1, 0);
    const auto size = static_cast<std::int32_t>(exponent > 0 ? fraction | kOne : fraction);
    return {place >> shift,
            std::int64_t{is_negative ? -size : size} << (place & ((1 << shift) - 1)), 0};
  }

  Counter* words;
  std::int64_t cells;
  int shift;  // A digit has `1 << shift` places.
};

struct Elements {
  Array array;
  std::int64_t width;
};

/// Calls `add(cell, term)` for the finite elements at `steps`, and flags the others. With
/// `PlainSlots`, the elements must be dense float32.
template <typename AnySlots, typename Add>
__device__ void for_each_term(const AnySlots& slots, const Elements& elements, const Digits& digits,
                              Steps steps, const Add& add) {
  const std::int64_t width = elements.width;
  for (const std::int64_t at : steps) {
    const std::int64_t row = width == 1 ? at : at / width;
    const float element = std::is_same_v<AnySlots, Slots>
                              ? elements.array.read<float>(at)
                              : elements.array.load_plain<float, 1>(at * 4).values[0];
    const std::int64_t slot = slots.at(row);
    if (slot == kNoSlot) continue;
    const std::int64_t cell = width == 1 ? slot : at + (slot - row) * width;
    const Term term = digits.term_of(element);
    if (term.flags != 0) atomicOr(&digits.flags(cell), term.flags);
    if (term.value != 0) add(cell, term);
  }
}

template <typename AnySlots>
__global__ void add_directly(const __grid_constant__ AnySlots slots,
                             const __grid_constant__ Elements elements, Digits digits) {
  for_each_term(slots, elements, digits, by_thread(slots.size * elements.width),
                [&](std::int64_t cell, const Term& term) {
                  atomicAdd(&digits.at(term.digit, cell), static_cast<Counter>(term.value));
                });
}

template <typename AnySlots>
__global__ void __launch_bounds__(kMostTableThreads, 1)
    add_in_tables(Tables tables, const __grid_constant__ AnySlots slots,
                  const __grid_constant__ Elements elements, Digits digits) {
  const std::int64_t width = elements.width;
  const auto cells = static_cast<unsigned>(slots.bins * width);  // The cells of one batch.
  tables.for_each<SharedSum>(
      [&](SharedSum* table, std::int64_t batch, core::Range rows) {
        const Steps steps = {rows.first * width + threadIdx.x, rows.end() * width, blockDim.x};
        for_each_term(slots, elements, digits, steps, [&](std::int64_t cell, const Term& term) {
          table[term.digit * cells + static_cast<unsigned>(cell - batch * cells)].add(term.value);
        });
      },
      [&](const SharedSum& sum, std::int64_t batch, unsigned index) {
        if (sum.value() == 0) return;
        atomicAdd(&digits.at(static_cast<int>(index / cells), batch * cells + index % cells),
                  static_cast<Counter>(sum.value()));
      });
}

/// In two's complement, with the lowest word first.
class LongInteger {
 public:
  __device__ void shift_and_add(int bits, std::int64_t digit) {
    core::Int128 carry = digit;
#pragma unroll
    for (std::uint64_t& word : words_) {
      carry += core::Int128{word} << bits;
      word = static_cast<std::uint64_t>(carry);
      carry >>= 64;
    }
  }

  /// This integer times 2^-149, as a double. Unless `is_final`, the last bit is set if any lower
  /// bit was (rounding to odd), so that rounding again to a narrower dtype gives the correctly
  /// rounded result.
  __device__ double rounded(bool is_final) const {
    const bool is_negative = words_[kWords - 1] >> 63 != 0;
    std::uint64_t top = 0;
    std::uint64_t next = 0;
    std::uint64_t rest = 0;
    int exponent = 0;
    bool carry = true;
    std::uint64_t below = 0;
    std::uint64_t further_below = 0;
#pragma unroll
    for (int i = 0; i < kWords; ++i) {
      const std::uint64_t word = is_negative ? ~words_[i] + (carry ? 1 : 0) : words_[i];
      carry = carry && word == 0;
      if (word != 0) {
        top = word;
        next = below;
        rest = further_below;
        exponent = 64 * i;
      }
      further_below |= below;
      below = word;
    }
    if (top == 0) return 0;

    const int zeros = __clzll(static_cast<long long>(top));
    if (zeros > 0) top = top << zeros | next >> (64 - zeros);
    if ((next << zeros | rest) != 0) top |= 1;
    constexpr std::uint64_t kLastBit = 1 << 11;  // Of the 53 that a double keeps.
    if (!is_final && top % kLastBit != 0) top = (top - top % kLastBit) | kLastBit;
    const auto scale = std::bit_cast<double>(
        static_cast<std::uint64_t>(1023 + kLeastExponent + exponent - zeros) << 52);
    return static_cast<double>(top) * (is_negative ? -scale : scale);
  }

 private:
  static constexpr int kWords = (kPlaces + 64) / 64;

  std::uint64_t words_[kWords] = {};
};

__global__ void round_sums(Digits digits, const __grid_constant__ Array result, bool accumulate) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  for (const std::int64_t cell : by_thread(digits.cells)) {
    const float before = accumulate ? result.read<float>(cell) : 0;
    const Term term = digits.term_of(before);
    LongInteger total;
    for (int digit = digits.count() - 1; digit >= 0; --digit) {
      const auto value = static_cast<std::int64_t>(digits.at(digit, cell));
      total.shift_and_add(1 << digits.shift, value + (digit == term.digit ? term.value : 0));
    }
    double sum = total.rounded(result.dtype() == DType::kFloat64);
    if (sum == 0 && before == 0) sum = before;  // A -0 in `out` stays, as on the CPU.
    if (const Counter flags = digits.flags(cell) | term.flags; flags != 0) {
      sum = flags == kPlusInfinity ? kInfinity : flags == kMinusInfinity ? -kInfinity : kNan;
    }
    result.write(cell, sum);
  }
}

/// The widest digits that hold a term from each of `length` rows, and one from the result.
int digit_shift_for(std::string_view op, std::int64_t length) {
  const int room =
      64 - kSignificandBits - static_cast<int>(std::bit_width(static_cast<std::uint64_t>(length)));
  if (room < 1) {
    core::fail(ErrorCode::kInvalidValue, {op, "exact"}, "takes fewer than 2^39 rows on a GPU, got ",
               length);
  }
  return static_cast<int>(std::bit_width(static_cast<unsigned>(room))) - 1;
}

}  // namespace

ExactSums::ExactSums(const Queue& queue, const reducers::ReduceProblem& problem,
                     core::ScratchLayout& layout)
    : queue_(queue),
      problem_(problem),
      findings_(queue, problem.keys.out_of_range, Overflow::kImpossible, layout),
      digit_shift_(digit_shift_for(problem.op, problem.keys.length)),
      table_at_(layout.reserve(core::Int128{problem.outputs[0].view->size()} *
                               ((kPlaces >> digit_shift_) + 1) * sizeof(Counter))) {}

core::Outcome ExactSums::run(const core::Scratch& scratch) const {
  const MutableTensorView& result = *problem_.outputs[0].view;
  const core::Keys& keys = problem_.keys;
  const Digits digits = {scratch.at<Counter>(table_at_), result.size(), digit_shift_};
  const Elements elements = {Array(problem_.data), problem_.width};
  findings_.start(scratch);
  queue_.clear(digits.words, digits.cells * (digits.count() + 1) * std::int64_t{sizeof(Counter)});

  const auto add = [&]<typename AnySlots>(const AnySlots& slots) {
    const core::Int128 cells = core::Int128{keys.bins} * elements.width * digits.count();
    if (!launch_on_tables<SharedSum>(queue_, add_in_tables<AnySlots>, keys.batches, keys.length,
                                     elements.width, cells, slots, elements, digits)) {
      queue_.launch(add_directly<AnySlots>, thread_for_each(problem_.data.size()), slots, elements,
                    digits);
    }
  };
  const Slots slots(keys, findings_.bad_id_flag(scratch));
  if (problem_.data.dtype() == DType::kFloat32 && elements.array.is_dense()) {
    slots.visit(add);
  } else {
    add(slots);
  }
  const core::Outcome outcome = findings_.await(scratch);
  if (outcome == core::Outcome::kDone) {
    queue_.launch(round_sums, thread_for_each(digits.cells), digits, Array(result),
                  problem_.accumulate);
  }
  return outcome;
}

}  // namespace segbin::cuda
