// A reduction in pieces: for data that arrives in chunks, or lies on several machines.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "segbin/bincount.h"
#include "segbin/export.h"
#include "segbin/reduce.h"

namespace segbin {

/// What has been reduced so far: one array for each of `Combiner::field_dtypes()`, all of the
/// result's shape and on the CPU. They may be strided, so the same slice of each is a partial
/// result too.
using Partial = std::span<const MutableTensorView>;

struct PieceOptions {
  Axes axis = 0;
  /// Where the piece starts in the index order of the whole. Its positions count from there.
  std::int64_t first_position = 0;
  OutOfRange out_of_range = OutOfRange::kRaise;
  /// The piece's part of each of those in `SegmentReduceOptions`.
  std::optional<TensorView> mask = std::nullopt;
  std::optional<TensorView> missing = std::nullopt;
};

/// Says how the pieces of one call combine. It holds no data, and never changes.
///
/// `start` a partial result, `add` pieces to it, `merge` it with others and `finish` it. Pieces
/// that are added to one partial result in index order give a single call's bits, except that the
/// last float64 bits may differ for a precise sum, and for what has a mean's dtypes. An exact sum
/// or mean has those bits whatever the pieces and their order. A method that throws changes
/// nothing.
class SEGBIN_API Combiner {
 public:
  /// For `segment_reduce` of data of this dtype. Of the options, it reads `reduce`, which must
  /// be able to merge, `fill`, `dtype`, `precise`, `exact`, `skip_nan` and `ddof`; and whether
  /// there is a `mask` or `missing`, as only then may pieces have those.
  static Combiner for_segment_reduce(DType data, const SegmentReduceOptions& options = {});

  /// For `bincount`, `confusion_matrix` and `byte_histogram`. The partial result has one field,
  /// which those functions add to as their `out`, with `accumulate`. With `exact`, float weights
  /// are summed by segment instead: `add` takes them as its data, and may take a mask.
  static Combiner for_counts(std::optional<DType> weights = std::nullopt,
                             std::optional<DType> dtype = std::nullopt, bool exact = false);

  /// For `dense_bincount`. `add_dense_bincount` adds a piece.
  static Combiner for_dense_bincount(bool has_weights, bool binary_output);

  DType result_dtype() const noexcept { return result_dtype_; }
  /// Whether it is for an exact sum or mean with a float result.
  bool is_exact() const noexcept { return is_exact_; }
  std::vector<DType> field_dtypes() const;
  /// The field that holds positions, if one does. It is negative where a segment is empty.
  std::optional<std::size_t> position_field() const noexcept;

  /// Makes `partial` hold no piece.
  void start(Partial partial, const Context& context = {}) const;

  /// Adds a piece of `segment_reduce`'s input. There are as many segments as `partial` has.
  void add(Partial partial, const TensorView& data, const TensorView& segment_ids,
           const PieceOptions& options = {}, const Context& context = {}) const;

  /// Adds a piece of `dense_bincount`'s input. For 2-D input, `partial` has one more row, the one
  /// above the piece, in which the negative values of the piece's first row count.
  void add_dense_bincount(Partial partial, const TensorView& input,
                          const std::optional<TensorView>& weights = std::nullopt,
                          const Context& context = {}) const;

  /// Adds `later` to `partial`. Of equal extremes the one in `partial` stays, unless their
  /// positions are kept and say otherwise. A count that outgrows int64 is an error.
  void merge(Partial partial, std::span<const TensorView> later, const Context& context = {}) const;

  /// Gives the result, rounded once. A count that does not fit an integer result is an error.
  Tensor finish(std::span<const TensorView> partial,
                const std::optional<MutableTensorView>& out = std::nullopt,
                const Context& context = {}) const;

  /// For an exact sum: as `finish`, with each value in `out` as one more term.
  Tensor finish_onto(std::span<const TensorView> partial, const MutableTensorView& out,
                     const Context& context = {}) const;

 private:
  struct Fields;

  Combiner() = default;

  Tensor finish_or_continue(std::span<const TensorView> partial,
                            const std::optional<MutableTensorView>& out, bool accumulate,
                            const Context& context) const;

  std::string_view function_;
  Reduce reduce_ = Reduce::kSum;
  std::optional<DType> data_dtype_;  // None for the counting functions.
  DType working_dtype_ = DType::kInt64;
  DType result_dtype_ = DType::kInt64;
  std::optional<Scalar> fill_;
  double ddof_ = 0;
  bool is_precise_ = false;
  bool is_exact_ = false;
  bool has_gaps_ = false;
  bool skips_nan_ = false;
  bool is_binary_ = false;
};

}  // namespace segbin
