// What a reducer is: the part of a reduction that knows nothing of ids, layouts or threads.
//
// A reducer is a struct with `kTraits` and a template `In<T>`, where `T` is the working type:
// float, double, int32 or int64. That has
//
//     using State = std::tuple<...>;                 // The fields of one cell, each as wide as T
//     static State init();                           // Of no elements
//     static void add(State&, T, Position<T>);       // One more element, later than the others
//     static void merge(State&, const State& later);
//     static T finish(const State&, int64 count);    // Only if the result is `kFinished`
//     static bool keeps(const State&, T);            // Optional: true only if `add` does nothing
//
// The functions are constexpr, so that CUDA can call them too, and choose with `?:`, so that the
// compiler can vectorise them.
#pragma once

#include <cstdint>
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

/// What can be read from a slot: the field of its state with this index, or one of the two below.
using Part = int;
inline constexpr Part kCount = -1;     ///< Of the rows that were added, as int64.
inline constexpr Part kFinished = -2;  ///< What `finish` gives.

enum class ResultDType {
  kData,         ///< The data's.
  kDataOrWider,  ///< The data's, or on request a wider one of the same kind, in which it then
                 ///< works.
  kFloat,  ///< The data's, or float64 for integers, or on request any float. Works in float64.
  kInt64,
};

struct Traits {
  Reduce reduce;
  std::string_view name;
  Part result;
  ResultDType dtype;
  /// Whether floats must be combined in index order, or if precise, in the parts that the shapes
  /// fix. If not, and for integers, any runs of rows will do that are merged in order.
  bool is_ordered = false;
  /// Whether `init` gives the right result for an empty segment. If not, that is NaN or 0.
  bool has_identity = false;
  /// Whether its one field is the sum of the elements, for which a back end has tuned kernels.
  bool is_sum = false;
  /// Whether `add` reads the position.
  bool keeps_positions = false;
};

}  // namespace segbin::reducers
