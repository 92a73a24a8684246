#include "ops/call.h"

#include <algorithm>
#include <limits>
#include <string>

#include "core/dtypes.h"
#include "core/isa.h"
#include "core/limits.h"
#include "core/memory.h"
#include "core/overlap.h"
#include "core/page_pool.h"
#include "core/shape.h"

namespace segbin::ops {
namespace {

bool lacks_data(const TensorView& view) { return view.data() == nullptr && view.size() > 0; }

[[noreturn]] void fail_for_null(std::string_view op, std::string_view name) {
  fail(ErrorCode::kInvalidValue, {op, name}, "has elements, so its data must not be null");
}

void require_device_of(std::string_view op, Input input, Input model) {
  if (input.view == nullptr || input.view->device() == model.view->device()) return;
  fail(ErrorCode::kInvalidDevice, {op, input.name}, "must be on ", model.view->device(), ", as ",
       model.name, " is, got ", input.view->device());
}

Input first_given(std::initializer_list<Input> inputs) {
  return *std::ranges::find_if(inputs, [](Input input) { return input.view != nullptr; });
}

void require_valid(std::string_view op, const Context& context) {
  require_not_negative(op, "threads", context.threads);
  // Bad settings in the environment are refused here, as a worker thread may not throw.
  core::active_isa();
  core::pool_capacity();
}

/// The device of all the arguments, on which the operator must be able to run.
Device require_one_device(std::string_view op, std::initializer_list<Input> inputs,
                          Kernels kernels) {
  for (const auto& [name, view] : inputs) {
    if (view == nullptr || view->device() == Device()) continue;
    if (kernels == Kernels::kCpuAndCuda && cuda::is_built()) continue;
    fail(ErrorCode::kInvalidDevice, {op, name}, "must be on the CPU, got ", view->device(),
         kernels == Kernels::kCpuOnly
             ? "; this function has no CUDA kernel"
             : "; this build has no CUDA back end (SEGBIN_CUDA=ON adds it)");
  }
  const Input first = first_given(inputs);
  for (const Input& input : inputs) require_device_of(op, input, first);
  return first.view->device();
}

MutableTensorView result_layout(std::string_view op, std::initializer_list<Input> inputs,
                                const Call::Output& output, Kernels kernels) {
  const Device device = require_one_device(op, inputs, kernels);
  const auto& out = output.out;
  if (!out) {
    if (output.accumulate) fail(ErrorCode::kInvalidValue, {op, "accumulate"}, "needs out");
    if (!core::dense_bytes(output.dtype, output.shape)) {
      fail(ErrorCode::kOutOfMemory, op, "a result of shape ", output.shape, " and dtype ",
           output.dtype, " cannot be indexed in 64 bits");
    }
    const MutableTensorView layout(nullptr, output.dtype, output.shape);
    return device == Device() ? layout : layout.on(device);
  }
  require_device_of(op, {output.name, &*out}, first_given(inputs));
  require_dtype(op, {output.name, &*out}, {output.dtype});
  require_shape(op, {output.name, &*out}, output.shape);
  if (core::overlaps_itself(*out)) {
    fail(ErrorCode::kInvalidValue, {op, output.name}, "must not overlap itself, got byte strides ",
         out->byte_strides(), " for shape ", out->shape());
  }
  return *out;
}

/// Whether so few pages of a new result will be written that it should start as untouched zero
/// pages. The call then accumulates, which may need scratch memory that no plan reports, so this is
/// ruled out where the caller supplies that memory.
bool is_sparse(const TensorView& result, const Call::Output& output, const Context& context) {
  if (!output.writes || output.out || result.device() != Device()) return false;
  if (context.workspace || context.allocator != nullptr) return false;
  // The first write to a page costs as much as clearing this many bytes that are in memory.
  constexpr std::int64_t kBytesPerFault = 32 << 10;
  const std::int64_t bytes = result.size() * size_of(result.dtype());
  return bytes >= 2 * core::kHugePageBytes && *output.writes < bytes / kBytesPerFault;
}

}  // namespace

void require_cpu_for(std::string_view op, Input input, std::string_view what) {
  if (what.empty() || input.view->device() == Device()) return;
  fail(ErrorCode::kInvalidDevice, {op, input.name}, "must be on the CPU, got ",
       input.view->device(), "; ", what, " has no CUDA kernel");
}

std::string_view exact_sum_without_kernel(DType data, DType result, bool accumulate) {
  if (data == DType::kFloat64) return "an exact sum of float64";
  return accumulate && result == DType::kFloat64 ? "an exact sum that accumulates in float64" : "";
}

void require_dtype(std::string_view op, Input input, std::initializer_list<DType> allowed) {
  if (input.view == nullptr || std::ranges::count(allowed, input.view->dtype()) > 0) return;
  std::string names;
  for (const DType& dtype : allowed) {
    if (!names.empty()) names += &dtype + 1 == allowed.end() ? " or " : ", ";
    names += name_of(dtype);
  }
  fail(ErrorCode::kInvalidDType, {op, input.name}, "must be ", names, ", got ",
       input.view->dtype());
}

void require_floats(std::string_view op, Input input) {
  require_dtype(op, input, {DType::kFloat16, DType::kBFloat16, DType::kFloat32, DType::kFloat64});
}

void require_ids(std::string_view op, Input input) {
  if (input.view == nullptr || core::is_integer(input.view->dtype())) return;
  fail(ErrorCode::kInvalidDType, {op, input.name}, "must have an integer dtype or bool, got ",
       input.view->dtype());
}

void require_rank_at_least(std::string_view op, Input input, int rank) {
  if (input.view == nullptr || input.view->rank() >= rank) return;
  fail(ErrorCode::kInvalidShape, {op, input.name}, "must have rank ", rank, " or more, got shape ",
       input.view->shape());
}

void require_rows(std::string_view op, Input input, std::int64_t rows, std::string_view unit) {
  require_rank_at_least(op, input, 1);
  if (input.view == nullptr || input.view->shape()[0] == rows) return;
  fail(ErrorCode::kInvalidShape, {op, input.name}, "must have ", rows, " rows, one for each ", unit,
       ", got shape ", input.view->shape());
}

void require_shape(std::string_view op, Input input, const Dims& shape) {
  if (input.view == nullptr || input.view->shape() == shape) return;
  fail(ErrorCode::kInvalidShape, {op, input.name}, "must have shape ", shape, ", got ",
       input.view->shape());
}

void require_same_shape(std::string_view op, Input input, Input model) {
  if (input.view == nullptr || input.view->shape() == model.view->shape()) return;
  fail(ErrorCode::kInvalidShape, {op, input.name}, "must have the shape of ", model.name, ", ",
       model.view->shape(), ", got ", input.view->shape());
}

void require_mask(std::string_view op, const TensorView* mask, Input model) {
  require_dtype(op, {"mask", mask}, {DType::kBool, DType::kUInt8});
  require_same_shape(op, {"mask", mask}, model);
}

void require_data(std::string_view op, Input input) {
  if (input.view != nullptr && lacks_data(*input.view)) fail_for_null(op, input.name);
}

void require_not_negative(std::string_view op, std::string_view name, std::int64_t value) {
  if (value < 0) fail(ErrorCode::kInvalidValue, {op, name}, "must not be negative, got ", value);
}

void require_groupable(std::string_view op, std::string_view what, std::int64_t count) {
  require_not_negative(op, what, count);
  if (count <= std::numeric_limits<std::int32_t>::max()) return;
  fail(ErrorCode::kInvalidValue, {op, what}, "must be below 2^31, got ", count);
}

Device require_readable(std::string_view op, std::initializer_list<Input> inputs,
                        const Context& context, Kernels kernels) {
  const Device device = require_one_device(op, inputs, kernels);
  for (const Input& input : inputs) require_data(op, input);
  require_valid(op, context);
  return device;
}

core::Int128 largest_id(std::string_view op, const TensorView& ids, const TensorView* mask,
                        const Context& context) {
  return ids.device().kind == DeviceKind::kCuda ? cuda::largest_id(op, ids, mask, context)
                                                : cpu::largest_id(ids, mask, context);
}

bool could_fit(std::string_view op, core::Int128 bytes, Device device) {
  // Asking the system takes a call, which results that plainly fit are spared.
  return bytes <= (64 << 20) ||
         bytes <= (device.kind == DeviceKind::kCuda ? cuda::total_memory_bytes(op, device)
                                                    : core::total_memory_bytes());
}

void append_axis(std::string_view op, Dims& shape, std::int64_t size) {
  if (shape.size() == kMaxRank) {
    fail(ErrorCode::kInvalidShape, op, "the result may have at most ", kMaxRank,
         " axes, but would have ", kMaxRank + 1);
  }
  shape.push_back(size);
}

Call::Call(std::string_view op, std::initializer_list<Input> inputs, const Output& output,
           const Context& context, Kernels kernels)
    : op_(op),
      context_(context),
      result_(result_layout(op, inputs, output, kernels)),
      has_out_(output.out.has_value()),
      is_sparse_(is_sparse(result_, output, context)) {
  require_valid(op, context);
  if (has_out_ && lacks_data(result_)) null_argument_ = output.name;
  for (const Input& input : inputs) {
    if (input.view == nullptr) continue;
    if (lacks_data(*input.view)) {
      null_argument_ = input.name;
    } else if (result_.data() != nullptr && core::overlap(result_, *input.view)) {
      fail(ErrorCode::kInvalidValue, {op, output.name}, "must not overlap ", input.name);
    }
  }
  if (output.index == nullptr) return;
  const Call index(op, inputs, {DType::kInt64, output.shape, *output.index, false, "index"},
                   context, kernels);
  if (null_argument_.empty()) null_argument_ = index.null_argument_;
  if (result_.data() != nullptr && output.index->data() != nullptr &&
      core::overlap(*output.index, result_)) {
    fail(ErrorCode::kInvalidValue, {op, "index"}, "must not overlap out");
  }
}

Tensor Call::obtain_result() const {
  if (!null_argument_.empty()) fail_for_null(op_, null_argument_);
  if (has_out_) return Tensor(result_);
  try {
    if (!is_on_cuda() && !is_sparse_) return {result_.dtype(), result_.shape()};
    const std::int64_t bytes = result_.size() * size_of(result_.dtype());
    const auto storage = is_sparse_ ? core::allocate_zeros(bytes)
                                    : cuda::allocate(op_, result_.device(), bytes, context_);
    const MutableTensorView view(storage.get(), result_.dtype(), result_.shape());
    return Tensor(view.on(result_.device()), storage);
  } catch (const std::bad_alloc&) {
    // Reported below.
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kOutOfMemory) throw;
  }
  fail(ErrorCode::kOutOfMemory, op_, "cannot allocate a result of shape ", result_.shape(),
       " and dtype ", result_.dtype());
}

void Call::report_overflow() const {
  fail(ErrorCode::kCountOverflow, op_, "a count does not fit the result's dtype, ",
       result_.dtype());
}

}  // namespace segbin::ops
