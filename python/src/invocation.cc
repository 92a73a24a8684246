#include "invocation.h"

#include <span>
#include <string>
#include <utility>

namespace segbin::python {
namespace {

std::optional<DType> dtype_from_dlpack(nb::dlpack::dtype dtype) {
  using Code = nb::dlpack::dtype_code;
  if (dtype.lanes != 1) return std::nullopt;
  const std::string bits = std::to_string(dtype.bits);
  switch (static_cast<Code>(dtype.code)) {
    case Code::Bool:
      return dtype.bits == 8 ? std::optional(DType::kBool) : std::nullopt;
    case Code::Int:
      return dtype_named("int" + bits);
    case Code::UInt:
      return dtype_named("uint" + bits);
    case Code::Float:
      return dtype_named("float" + bits);
    case Code::Bfloat:
      return dtype_named("bfloat" + bits);
    case Code::Float8_E4M3FN:
      return DType::kFloat8E4M3;
    case Code::Float8_E5M2:
      return DType::kFloat8E5M2;
    default:
      return std::nullopt;
  }
}

MutableTensorView as_mutable(const TensorView& view) {
  return MutableTensorView::from_byte_strides(const_cast<void*>(view.data()), view.dtype(),
                                              view.shape(), view.byte_strides(), view.byte_order())
      .on(view.device());
}

}  // namespace

TensorView Invocation::input(const char* name, nb::handle value, const char* list_kind) {
  if (numpy::is_plain_array(value)) return numpy::view(argument(name, value));
  if (torch::is_tensor(value)) return tensor_input(name, value);
  if (nb::isinstance<Placeholder>(value)) {
    has_placeholder_ = true;
    return nb::cast<const Placeholder&>(value).view;
  }
  const Argument converted =
      argument(name, keep(convert_in_python("as_input", operation_, name, value, list_kind)));
  return numpy::is_array(converted.value) ? numpy::view(converted) : dlpack_view(converted);
}

std::optional<TensorView> Invocation::optional_input(const char* name, nb::handle value,
                                                     const char* list_kind) {
  if (value.is_none()) return std::nullopt;
  return input(name, value, list_kind);
}

TensorView Invocation::input_with_gaps(const char* name, nb::handle value, const char* list_kind,
                                       std::optional<TensorView>& missing) {
  if (numpy::is_plain_array(value) || torch::is_tensor(value)) return input(name, value, list_kind);
  const nb::handle parts = keep(convert_in_python("split_missing", operation_, name, value));
  missing = optional_input(name, item(parts, 1), "mask");
  return input(name, item(parts, 0), list_kind);
}

TensorView Invocation::host_input(const char* name, nb::handle value, const char* list_kind) {
  return input(name, torch::is_on_cuda(value) ? keep(call_python(value.attr("cpu"))) : value,
               list_kind);
}

nb::object Invocation::allocate(const Plan& plan,
                                std::optional<MutableTensorView>& destination) const {
  nb::object tensor = torch::allocate(operation_, tensor_argument_, plan);
  destination = torch::view_of_new(tensor, plan);
  return tensor;
}

void Invocation::throw_as_own(const Error& error) const {
  Error::Fields fields = error.fields();
  // The label "segbin" marks a bad setting of the process, which is not this operation's fault.
  if (fields.function != "segbin") fields.function = operation_;
  throw Error(error.code(), std::move(fields));
}

TensorView Invocation::tensor_input(const char* name, nb::handle tensor) {
  if (torch::is_lazily_negated(tensor)) tensor = keep(call_python(tensor.attr("resolve_neg")));
  std::optional<TensorView> stored = torch::view_if_stored(argument(name, tensor));
  if (!stored) stored = torch::view(argument(name, keep(torch::with_zeros_stored(tensor))));
  const TensorView& view = *stored;
  if (tensor_argument_) return view;
  // The first tensor sets the device, as the library refuses a mix of devices.
  tensor_argument_ = tensor;
  if (view.device().kind == DeviceKind::kCuda) {
    context_.stream = torch::current_stream(view.device());
    context_.allocator = &allocator_.emplace(operation_, tensor);
  }
  return view;
}

MutableTensorView Invocation::output(nb::handle value) {
  Argument out = argument("out", value);
  if (torch::is_tensor(value)) {
    if (torch::is_lazily_negated(value)) {
      out.refuse(ErrorCode::kInvalidValue, "must not be a negated view; call resolve_neg()");
    }
    torch::require_writable(out);
    return as_mutable(torch::view(out));
  }
  if (!numpy::is_plain_array(value))
    out.value = keep(convert_in_python("as_output", operation_, value));
  if (!numpy::is_writable(out.value)) {
    out.refuse(ErrorCode::kInvalidValue, "must be writable, got a read-only array");
  }
  return as_mutable(numpy::view(out));
}

TensorView Invocation::dlpack_view(const Argument& capsule) {
  nb::ndarray<nb::ro>& array = imported_.emplace_back();
  if (!nb::try_cast(capsule.value, array, /*convert=*/false)) {
    capsule.refuse(ErrorCode::kInvalidDType, "must export a valid DLPack tensor");
  }
  const std::optional<DType> dtype = dtype_from_dlpack(array.dtype());
  if (!dtype) {
    capsule.refuse_dtype(
        nb::str("DLPack type code {} of {} bits").format(array.dtype().code, array.dtype().bits));
  }
  capsule.require_supported_rank(array.ndim());
  return {array.data(), *dtype, std::span(array.shape_ptr(), array.ndim()),
          std::span(array.stride_ptr(), array.ndim())};
}

nb::handle Invocation::keep(nb::object converted) {
  return converted_.emplace_back(std::move(converted));
}

}  // namespace segbin::python
