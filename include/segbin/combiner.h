// Reductions in pieces, for data that arrives in chunks or lies on several machines.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "segbin/bincount.h"
#include "segbin/export.h"
#include "segbin/reduce.h"

namespace segbin {

/// A partial result, which holds what has been reduced so far. It is a list of arrays, called
/// fields: one for each of `Combiner::field_dtypes()`, all in the shape of the result and on the
/// CPU. The caller allocates them. They may be strided, so the same slice of every field is a
/// partial result too.
using Partial = std::span<const MutableTensorView>;

/// The optional arguments of `Combiner::add`, which describe one piece of the input.
struct PieceOptions {
  /// The axes of the piece that are reduced, as in `SegmentReduceOptions::axis`.
  Axes axis = 0;
  /// The position of the piece's first element in the whole input, along the reduced axes.
  /// Positions in the result, such as those of `Reduce::kArgMax`, are counted from it.
  std::int64_t first_position = 0;
  /// What to do with an id outside `[0, num_segments)`.
  OutOfRange out_of_range = OutOfRange::kRaise;
  /// This piece's part of `SegmentReduceOptions::mask`.
  std::optional<TensorView> mask = std::nullopt;
  /// This piece's part of `SegmentReduceOptions::missing`.
  std::optional<TensorView> missing = std::nullopt;
};

/// Computes one call from pieces of its input. It describes the reduction only: it holds no data,
/// and never changes.
///
/// `start` a `Partial`, `add` pieces to it, `merge` it with others, and `finish` it. A method that
/// throws changes nothing.
///
/// Adding the pieces to one partial result in index order gives exactly the result of a single
/// call, except that the last float64 bits may differ for a `precise` sum, a mean, a variance, a
/// standard deviation or a log-sum-exp. An `exact` sum or mean equals that of a single call
/// whatever the pieces and their order.
class SEGBIN_API Combiner {
 public:
  /// A combiner for `segment_reduce` on elements of dtype `data`.
  ///
  /// It reads the options `reduce`, `fill`, `dtype`, `precise`, `exact`, `skip_nan` and `ddof`, and
  /// `can_merge(reduce)` must be true. Pieces may have a `mask` or `missing` only if the options
  /// here have one of them too, though its contents are not read.
  static Combiner for_segment_reduce(DType data, const SegmentReduceOptions& options = {});

  /// A combiner for `bincount`, `confusion_matrix` and `byte_histogram`. `weights` is the dtype of
  /// the weights, if there are any, and `dtype` is that of the result.
  ///
  /// The partial result has one field. To add a piece, call the counting function with that field
  /// as `out`, and with `accumulate`. Float weights with `exact` are the exception: pass them to
  /// `add` as its `data`, with the counted values as its ids, and with a mask if needed.
  static Combiner for_counts(std::optional<DType> weights = std::nullopt,
                             std::optional<DType> dtype = std::nullopt, bool exact = false);

  /// A combiner for `dense_bincount`. Add its pieces with `add_dense_bincount`.
  static Combiner for_dense_bincount(bool has_weights, bool binary_output);

  /// The dtype of what `finish` returns.
  DType result_dtype() const noexcept { return result_dtype_; }
  /// Whether the reduction is an `exact` sum or mean with a float result.
  bool is_exact() const noexcept { return is_exact_; }
  /// The dtype of each array of a `Partial`.
  std::vector<DType> field_dtypes() const;
  /// The index of the field that holds positions, for a reduction that keeps them. A position is
  /// negative where a segment is empty.
  std::optional<std::size_t> position_field() const noexcept;

  /// Resets `partial` to the state in which no piece has been added.
  void start(Partial partial, const Context& context = {}) const;

  /// Adds a piece of the input of `segment_reduce`. The shape of `partial` gives the number of
  /// segments.
  void add(Partial partial, const TensorView& data, const TensorView& segment_ids,
           const PieceOptions& options = {}, const Context& context = {}) const;

  /// Adds a piece of the input of `dense_bincount`. For 2-D input, `partial` must start with one
  /// extra row, which stands for the row above the piece. The negative values in the piece's first
  /// row are counted there.
  void add_dense_bincount(Partial partial, const TensorView& input,
                          const std::optional<TensorView>& weights = std::nullopt,
                          const Context& context = {}) const;

  /// Merges the partial result `later` into `partial`. Where two extremes are equal, the one in
  /// `partial` is kept, unless there is a position field and the other has the lower position. A
  /// count that exceeds int64 throws `ErrorCode::kCountOverflow`.
  void merge(Partial partial, std::span<const TensorView> later, const Context& context = {}) const;

  /// Returns the result, rounded once, and writes it to `out` if that is given. A count that does
  /// not fit an integer result throws `ErrorCode::kCountOverflow`.
  Tensor finish(std::span<const TensorView> partial,
                const std::optional<MutableTensorView>& out = std::nullopt,
                const Context& context = {}) const;

  /// Like `finish`, but includes the values already in `out` in the sums before it rounds them.
  /// Only for an `exact` sum without a `fill`.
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
