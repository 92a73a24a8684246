#include "cpu/softmax/streamed.h"

#include <algorithm>
#include <functional>

#include "cpu/backend.h"
#include "cpu/reduce/spread.h"
#include "cpu/softmax/kernels.h"

namespace segbin::cpu {
namespace {

using core::Outcome;
using core::Range;

constexpr reducers::Reducer kTotal{Reduce::kSum, DType::kFloat64};

template <typename T>
SlottedRows<T> slotted(const SpreadBlock& block, std::byte* values) {
  return {reinterpret_cast<T*>(values), block.slots.numbers, block.rows.size, block.columns.size};
}

/// Calls `body(some)` for runs of `cells`, in parallel and in the standard floating-point mode.
template <typename Body>
void for_cells(std::int64_t cells, core::Threads threads, const Body& body) {
  core::parallel_runs(threads.for_work(cells), cells, [&](Range some, int) { body(some); });
}

}  // namespace

bool StreamedSoftmax::is_affordable(const reducers::SoftmaxProblem& problem) {
  const Keys& keys = problem.keys;
  // 16-bit data needs a float32 copy of its terms. That is within the bound on scratch memory only
  // for narrow rows, whose ids are a large share of the input.
  if (size_of(problem.data.dtype()) == 2 && problem.width > 2) return false;
  const core::Int128 bytes = core::Int128{keys.slots()} * problem.width * 2 * sizeof(double);
  return bytes <=
         std::max(core::Int128{keys.rows() + keys.slots()} * 8, core::Int128{problem.data.size()});
}

template <typename Use>
auto StreamedSoftmax::with_reduction(const TensorView& rows, reducers::Reducer reducer, void* cells,
                                     const Use& use) const {
  const MutableTensorView table(cells, reducer.working, {problem_.keys.slots(), problem_.width});
  return use(reducers::ReduceProblem{problem_.op, rows, problem_.keys, problem_.width, reducer,
                                     reducers::Output{0, &table}});
}

StreamedSoftmax::StreamedSoftmax(const reducers::SoftmaxProblem& problem, core::Threads threads,
                                 core::ScratchLayout& layout)
    : problem_(problem),
      threads_(threads),
      working_(core::working_dtype(problem.data.dtype())),
      cells_(problem.keys.slots() * problem.width),
      table_at_(layout.reserve(cells_ * size_of(working_))),
      totals_at_(layout.reserve(cells_ * sizeof(double))),
      terms_at_(layout.reserve(
          working_ == problem.data.dtype() ? 0 : problem.data.size() * size_of(working_))) {
  const auto plan = [&](const reducers::ReduceProblem& reduction) {
    reduction_bytes_ = std::max(reduction_bytes_, scratch_bytes(reduction, threads.context()));
  };
  with_reduction(terms(nullptr), kTotal, nullptr, plan);
  if (problem.grad == nullptr)
    with_reduction(problem.data, {Reduce::kMax, working_}, nullptr, plan);
  reduction_at_ = layout.reserve(reduction_bytes_);
}

Outcome StreamedSoftmax::reduce(const TensorView& rows, reducers::Reducer reducer, void* cells,
                                const core::Scratch& scratch) const {
  return with_reduction(rows, reducer, cells, [&](const reducers::ReduceProblem& reduction) {
    return cpu::run(reduction, scratch.lend(reduction_at_, reduction_bytes_, threads_));
  });
}

MutableTensorView StreamedSoftmax::terms(void* wide_copy) const {
  if (working_ == problem_.result.dtype()) return problem_.result;
  return {wide_copy, working_, {problem_.keys.rows(), problem_.width}};
}

template <typename T>
Outcome StreamedSoftmax::forward(const core::Scratch& scratch) const {
  const std::int64_t width = problem_.width;
  const SoftmaxKernels<T> kernels = softmax_kernels<T>();

  T* const table = scratch.at<T>(table_at_);
  auto* const totals = scratch.at<double>(totals_at_);
  const Outcome outcome = reduce(problem_.data, {Reduce::kMax, working_}, table, scratch);
  if (outcome != Outcome::kDone) return outcome;
  for_cells(cells_, threads_, [&](Range some) {
    for (T& peak : std::span(table + some.first, some.size)) peak = std::max(peak, kLeastPeak<T>);
  });

  const Rows data(problem_.data, width);
  const MutableTensorView terms_view = terms(scratch.at<void>(terms_at_));
  const MutableRows term_rows(terms_view, width);
  spread(problem_.keys, term_rows, working_, threads_,
         [&](const SpreadBlock& block, std::byte* values) {
           const SlottedRows<T> rows = slotted<T>(block, values);
           data.read(RowList::of(block.rows), block.columns, working_, values);
           kernels.subtract(rows, table + block.columns.first, width);
           kernels.exponentiate(rows.values, rows.count * rows.columns);
         });
  reduce(terms_view, kTotal, totals, scratch);
  for_cells(cells_, threads_,
            [&](Range some) { invert_totals(totals + some.first, some.size, table + some.first); });
  spread(problem_.keys, MutableRows(problem_.result, width), working_, threads_,
         [&](const SpreadBlock& block, std::byte* values) {
           term_rows.read(RowList::of(block.rows), block.columns, working_, values);
           kernels.multiply(slotted<T>(block, values), table + block.columns.first, width);
         });
  return Outcome::kDone;
}

template <typename T>
Outcome StreamedSoftmax::backward(const TensorView& grad, const core::Scratch& scratch) const {
  if (check_ids(problem_.keys, threads_) != Outcome::kDone) return Outcome::kBadId;
  const std::int64_t width = problem_.width;
  const SoftmaxKernels<T> kernels = softmax_kernels<T>();
  const Rows grad_rows(grad, width);
  const Rows y(problem_.data, width);
  // Gives `(grad - table) * y`, or without a table `grad * y`.
  const auto products = [&](const T* table) {
    return [&, table](const SpreadBlock& block, std::byte* values) {
      const SlottedRows<T> rows = slotted<T>(block, values);
      Buffer factors;
      grad_rows.read(RowList::of(block.rows), block.columns, working_, values);
      y.read(RowList::of(block.rows), block.columns, working_, factors.bytes);
      if (table != nullptr) kernels.subtract(rows, table + block.columns.first, width);
      std::transform(rows.values, rows.values + rows.count * rows.columns,
                     reinterpret_cast<const T*>(factors.bytes), rows.values, std::multiplies<>());
    };
  };
  const MutableTensorView terms_view = terms(scratch.at<void>(terms_at_));
  T* const table = scratch.at<T>(table_at_);
  auto* const totals = scratch.at<double>(totals_at_);
  spread(problem_.keys, MutableRows(terms_view, width), working_, threads_, products(nullptr));
  reduce(terms_view, kTotal, totals, scratch);
  for_cells(cells_, threads_,
            [&](Range some) { std::copy_n(totals + some.first, some.size, table + some.first); });
  spread(problem_.keys, MutableRows(problem_.result, width), working_, threads_, products(table));
  return Outcome::kDone;
}

Outcome StreamedSoftmax::run(const core::Scratch& scratch) const {
  const bool is_double = working_ == DType::kFloat64;
  if (problem_.grad == nullptr)
    return is_double ? forward<double>(scratch) : forward<float>(scratch);
  return is_double ? backward<double>(*problem_.grad, scratch)
                   : backward<float>(*problem_.grad, scratch);
}

}  // namespace segbin::cpu
