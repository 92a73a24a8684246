// What a reducer is: the part of a reduction that knows nothing of ids, layouts or threads.
//
// A reducer is a struct with `kTraits` and a template `In<T>`, where `T` is the working type:
// float, double, int32 or int64, or uint64 for a reducer that compares. That has
//
//     using State = std::tuple<...>;                 // The fields of one cell, each as wide as T
//     static State init();                           // Of no elements
//     static void add(State&, T, Position<T>);       // One more element, later than the others
//     static void merge(State&, const State& later);
//     static auto finish(const State&, Sample);      // Only if the result is `kFinished`
//     static bool keeps(const State&, T);            // Optional: true only if `add` does nothing
//
// `add` and `merge` are constexpr, so that CUDA can call them too. `add` does not branch, so that
// the compiler can vectorise it. Merging a state of no elements must leave the result as it is.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

#include "segbin/reduce.h"

namespace segbin::reducers {

template <typename T>
using Position = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;

/// The type in which arithmetic on `T` wraps, where it might otherwise overflow.
template <typename T>
using Wrapping = typename std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>,
                                             std::type_identity<T>>::type;

/// All ones or all zeros.
template <typename T>
constexpr Position<T> mask_of(bool condition) {
  return -static_cast<Position<T>>(condition);
}

/// `mask ? a : b`. GCC would make that a branch wherever `a` or `b` takes float arithmetic.
template <typename T>
constexpr T pick(Position<T> mask, T a, T b) {
  using Bits = Position<T>;
  return std::bit_cast<T>((std::bit_cast<Bits>(a) & mask) | (std::bit_cast<Bits>(b) & ~mask));
}

/// What `finish` knows besides the state.
struct Sample {
  std::int64_t count;
  double ddof;
};

/// What can be read from a slot: the field of its state with this index, or one of the two below.
using Part = int;
inline constexpr Part kCount = -1;     ///< Of the elements that were added, as int64.
inline constexpr Part kFinished = -2;  ///< What `finish` gives: a `T`, or a double for an integer.

inline constexpr Part kPositionField = 1;

enum class ResultDType {
  kData,  ///< The data's.
  /// The data's, or int64 for narrow and unsigned integers, or on request a wider one of the same
  /// kind. It works in that.
  kDataOrWider,
  kFloat,  ///< The data's, or float64 for integers, or on request any float. Works in float64.
  kInt64,
  kBool,
};

struct Traits {
  Reduce reduce;
  std::string_view name;
  Part result;
  ResultDType dtype;
  /// Whether rounding makes the order matter. Floats are then combined in index order, or if
  /// precise, in parts that depend only on the shapes. Otherwise, and for integers, the rows may be
  /// cut into any ranges, as long as those are merged in order.
  bool is_ordered = false;
  /// Whether `init` gives the right result for an empty segment. If not, such a segment is filled
  /// with NaN, or 0 for integers.
  bool has_identity = false;
  /// Whether its one field is the sum of the elements, for which a back end has tuned kernels.
  bool is_sum = false;
  /// Whether `add` reads the position, which it then keeps in the field `kPositionField`.
  bool keeps_positions = false;
  /// Whether it compares elements, so that int64 cannot stand in for uint64.
  bool compares = false;
  /// Whether it can also work in int64, exactly and in any order, on fewer than 2^31 integers of up
  /// to 16 bits, though its result is a float.
  bool takes_short_integers = false;
  /// If not, it needs all of a segment's elements at once, and has no `In`.
  bool can_merge = true;
  /// A reducer that differs from this one only in `finish`. The two share their kernels and tables.
  std::optional<Reduce> state_of = std::nullopt;
};

}  // namespace segbin::reducers
