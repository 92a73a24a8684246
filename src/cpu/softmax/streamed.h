#pragma once

#include <cstddef>
#include <cstdint>

#include "core/parallel.h"
#include "core/scratch.h"
#include "reducers/problems.h"

namespace segbin::cpu {

/// A softmax, or its gradient, as whole passes over the rows in their order: reductions into tables
/// in scratch memory, each followed by a spread. The result is not empty.
class StreamedSoftmax {
 public:
  /// Whether the tables stay within the bound on scratch memory.
  static bool is_affordable(const reducers::SoftmaxProblem& problem);

  StreamedSoftmax(const reducers::SoftmaxProblem& problem, core::Threads threads,
                  core::ScratchLayout& layout);

  core::Outcome run(const core::Scratch& scratch) const;

 private:
  /// Returns `use(problem)`, for the problem that reduces `rows` into a dense table at `cells`.
  template <typename Use>
  auto with_reduction(const TensorView& rows, reducers::Reducer reducer, void* cells,
                      const Use& use) const;
  core::Outcome reduce(const TensorView& rows, reducers::Reducer reducer, void* cells,
                       const core::Scratch& scratch) const;

  /// Where the terms of the sum are kept: in the result, unless that would round them.
  MutableTensorView terms(void* wide_copy) const;

  template <typename T>
  core::Outcome forward(const core::Scratch& scratch) const;
  template <typename T>
  core::Outcome backward(const TensorView& grad, const core::Scratch& scratch) const;

  const reducers::SoftmaxProblem& problem_;
  core::Threads threads_;
  DType working_;
  std::int64_t cells_;
  std::int64_t table_at_;
  std::int64_t totals_at_;
  std::int64_t terms_at_;
  std::size_t reduction_bytes_ = 0;
  std::int64_t reduction_at_ = 0;
};

}  // namespace segbin::cpu
