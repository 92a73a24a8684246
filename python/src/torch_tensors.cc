#include "torch_tensors.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <numeric>
#include <string>

#include "numpy_arrays.h"

namespace segbin::python::torch {
namespace {

nb::handle intern(const char* text) { return PyUnicode_InternFromString(text); }

// What each call needs of the torch module, looked up once. The references are never released,
// because a static's destructor runs after the interpreter has gone.
struct Library {
  explicit Library(nb::handle torch_module) : module(torch_module.inc_ref()) {
    for (int i = 0; i < kDTypeCount; ++i) {
      const std::string name(name_of(static_cast<DType>(i)));
      dtypes[i] = nb::getattr(module, name.c_str(), nb::handle()).release();
    }
  }

  static nb::handle keep(nb::object value) { return value.release(); }

  nb::handle find_private(const char* name) const {
    return keep(nb::getattr(module.attr("_C"), name, nb::handle()));
  }

  nb::handle module;
  nb::handle tensor_type = keep(module.attr("Tensor"));
  nb::handle parameter_type = keep(module.attr("nn").attr("Parameter"));
  nb::handle is_grad_enabled = keep(module.attr("is_grad_enabled"));
  nb::handle forward_ad = keep(module.attr("autograd").attr("forward_ad"));
  // Each tells whether something wants to see every operator. They are private to torch, so one
  // that a later release drops is taken to say yes, which costs only time.
  std::array<nb::handle, 4> is_observed{
      find_private("_are_functorch_transforms_active"),
      find_private("_is_torch_function_mode_enabled"),
      find_private("_len_torch_dispatch_stack"),
      find_private("_is_tracing"),
  };
  std::array<nb::handle, kDTypeCount> dtypes;
  struct {
    nb::handle data_ptr = intern("data_ptr");
    nb::handle dtype = intern("dtype");
    nb::handle get_device = intern("get_device");
    nb::handle is_cpu = intern("is_cpu");
    nb::handle is_cuda = intern("is_cuda");
    nb::handle is_neg = intern("is_neg");
    nb::handle new_empty = intern("new_empty");
    nb::handle shape = intern("shape");
    nb::handle stride = intern("stride");
    nb::handle requires_grad = intern("requires_grad");
    nb::handle current_level = intern("_current_level");
    nb::handle raw_stream = intern("_cuda_getCurrentRawStream");
    nb::handle dtype_keyword = nb::make_tuple(dtype).release();
  } names;
};

// Null until torch has been imported. The GIL guards it.
const Library* library() {
  static std::optional<Library> found;
  if (!found) {
    static const nb::handle name = intern("torch");
    const nb::handle module = PyDict_GetItem(PyImport_GetModuleDict(), name.ptr());
    // Another thread may be importing it, and `vmap` comes after all that `Library` reads.
    if (!module || !nb::hasattr(module, "vmap")) return nullptr;
    found = Library(module);
  }
  return &*found;
}

bool is_true(const nb::object& value) { return PyObject_IsTrue(value.ptr()) == 1; }

void* to_pointer(const nb::object& address) { return PyLong_AsVoidPtr(address.ptr()); }

Dims to_dims(const Argument& tensor, const nb::object& sequence) {
  const auto values = nb::cast<nb::tuple>(sequence);
  tensor.require_supported_rank(values.size());
  Dims dims;
  for (const nb::handle value : values) dims.push_back(nb::cast<std::int64_t>(value));
  return dims;
}

void require_strided(const Argument& tensor) {
  const std::string layout = is_true(tensor.value.attr("is_nested"))
                                 ? "a nested one"
                                 : describe(tensor.value.attr("layout"));
  if (layout == "torch.strided") return;
  tensor.refuse(ErrorCode::kInvalidDType, "must be a strided tensor, got " + layout);
}

Device device_of(const Argument& tensor) {
  const auto& names = library()->names;
  if (is_true(tensor.value.attr(names.is_cpu))) return {};
  if (!is_on_cuda(tensor.value)) {
    tensor.refuse(ErrorCode::kInvalidDevice, "must be on the CPU or a CUDA device, got " +
                                                 describe(tensor.value.attr("device")));
  }
  return Device::cuda(nb::cast<int>(tensor.value.attr(names.get_device)()));
}

bool is_list(nb::handle value) {
  return PyList_Check(value.ptr()) || PyTuple_Check(value.ptr()) || PyRange_Check(value.ptr());
}

// torch maps each large tensor afresh, and clearing those pages takes longer than computing the
// result. The library's memory is reused instead, at the price that it cannot be resized.
constexpr std::int64_t kLeastPooledBytes = 4 << 20;

// Gives null if there is no memory.
nb::object allocate_pooled(const char* operation, nb::handle like, const Plan& plan,
                           std::int64_t bytes) {
  std::optional<Tensor> memory;
  try {
    memory.emplace(DType::kUInt8, Dims{bytes});
  } catch (const Error&) {
    return {};
  }
  nb::list shape;
  for (const std::int64_t size : plan.shape) shape.append(size);
  const nb::object owner = library()->module.attr("from_numpy")(numpy::adopt(operation, *memory));
  // Unlike a view of `owner`, this is a tensor that autograd lets the user change in place.
  const nb::object result = like.attr(library()->names.new_empty)(
      0, nb::arg("dtype") = library()->dtypes[static_cast<int>(plan.dtype)]);
  return result.attr("set_")(owner.attr("untyped_storage")(), 0, shape);
}

nb::object new_empty(nb::handle like, DType element_type, const Dims& shape) {
  // torch parses sizes given one by one 0.7 us faster than a list of them, and a keyword costs it
  // 0.3 us. Every result has an axis.
  const auto& names = library()->names;
  std::array<nb::object, kMaxRank> sizes;
  std::array<PyObject*, kMaxRank + 2> arguments;
  std::size_t count = 0;
  arguments[count++] = like.ptr();
  for (int axis = 0; axis < shape.size(); ++axis) {
    sizes[axis] = nb::int_(shape[axis]);
    arguments[count++] = sizes[axis].ptr();
  }
  const nb::handle dtype = library()->dtypes[static_cast<int>(element_type)];
  arguments[count] = dtype.ptr();
  const nb::handle keywords = like.attr(names.dtype).is(dtype) ? nb::handle() : names.dtype_keyword;

  nb::object result = nb::steal(
      PyObject_VectorcallMethod(names.new_empty.ptr(), arguments.data(), count, keywords.ptr()));
  if (!result) throw nb::python_error();
  return result;
}

// On the CPU, torch's allocator fails with a plain RuntimeError. On a GPU, that would be a fault
// of the device, which must not pass for a lack of memory.
bool is_lack_of_memory(const nb::python_error& error, nb::handle like) {
  if (!is_on_cuda(like)) return error.matches(PyExc_RuntimeError);
  return error.matches(library()->module.attr("OutOfMemoryError"));
}

std::string describe_result(const Plan& plan) {
  return "a result of shape " + to_string(plan.shape) + " and dtype " +
         std::string(name_of(plan.dtype));
}

void* data_of(nb::handle tensor) { return to_pointer(tensor.attr(library()->names.data_ptr)()); }

}  // namespace

bool is_tensor(nb::handle value) {
  return library() != nullptr && PyObject_TypeCheck(value.ptr(), reinterpret_cast<PyTypeObject*>(
                                                                     library()->tensor_type.ptr()));
}

bool needs_dispatcher(const nb::tuple& arrays) {
  bool has_tensor = false;
  bool has_cuda_tensor = false;
  for (const nb::handle array : arrays) {
    if (array.is_none() || !is_tensor(array)) continue;
    has_tensor = true;
    const Library& torch = *library();
    if (!array.type().is(torch.tensor_type) && !array.type().is(torch.parameter_type)) return true;
    if (!is_true(array.attr(torch.names.is_cpu))) {
      if (!is_on_cuda(array)) return true;
      has_cuda_tensor = true;
    }
    if (is_true(array.attr(torch.names.requires_grad)) && is_true(torch.is_grad_enabled())) {
      return true;
    }
  }
  if (!has_tensor) return false;
  if (has_cuda_tensor && std::any_of(arrays.begin(), arrays.end(), is_list)) return true;
  return nb::cast<int>(library()->forward_ad.attr(library()->names.current_level)) >= 0 ||
         std::ranges::any_of(library()->is_observed,
                             [](nb::handle ask) { return !ask || is_true(ask()); });
}

bool is_lazily_negated(nb::handle tensor) {
  return is_true(tensor.attr(library()->names.is_neg)());
}

TensorView view(const Argument& tensor) {
  const auto& names = library()->names;
  const nb::handle value = tensor.value;
  const Device device = device_of(tensor);
  const nb::object torch_dtype = value.attr(names.dtype);
  const std::optional<DType> dtype = dtype_from(torch_dtype);
  if (!dtype) tensor.refuse_dtype(torch_dtype);
  try {
    return TensorView(data_of(value), *dtype, to_dims(tensor, value.attr(names.shape)),
                      to_dims(tensor, value.attr(names.stride)()))
        .on(device);
  } catch (const nb::python_error&) {
    require_strided(tensor);  // Others have no data pointer or no shape, so ask only now.
    throw;
  }
}

std::optional<DType> dtype_from(nb::handle value) {
  if (library() == nullptr) return std::nullopt;
  for (int i = 0; i < kDTypeCount; ++i) {
    if (value.is(library()->dtypes[i])) return static_cast<DType>(i);
  }
  return std::nullopt;
}

bool is_on_cuda(nb::handle value) {
  return is_tensor(value) && is_true(value.attr(library()->names.is_cuda));
}

void* current_stream(Device device) {
  // The public way builds a `torch.cuda.Stream` for each call, so it is only the fallback.
  const nb::handle module = library()->module;
  const nb::object raw = nb::getattr(module.attr("_C"), library()->names.raw_stream, nb::handle());
  if (raw) return to_pointer(raw(device.index));
  return to_pointer(module.attr("cuda").attr("current_stream")(device.index).attr("cuda_stream"));
}

nb::object allocate(const char* operation, nb::handle like, const Plan& plan) {
  const std::int64_t bytes =
      std::accumulate(plan.shape.begin(), plan.shape.end(), size_of(plan.dtype), std::multiplies());
  if (plan.device.kind == DeviceKind::kCpu && bytes >= kLeastPooledBytes) {
    if (nb::object result = allocate_pooled(operation, like, plan, bytes)) return result;
    throw Error(ErrorCode::kOutOfMemory,
                std::string(operation) + ": cannot allocate " + describe_result(plan));
  }
  try {
    return new_empty(like, plan.dtype, plan.shape);
  } catch (nb::python_error& error) {
    if (!is_lack_of_memory(error, like)) throw;
    nb::raise_from(error, PyExc_MemoryError, "%s: cannot allocate %s", operation,
                   describe_result(plan).c_str());
  }
}

void* ScratchAllocator::do_allocate(std::size_t bytes, std::size_t /*alignment*/) {
  const nb::gil_scoped_acquire locked;
  block_.reset();
  try {
    block_ = new_empty(like_, DType::kUInt8, Dims{bytes});
  } catch (nb::python_error& error) {
    if (!is_lack_of_memory(error, like_)) throw;
    nb::raise_from(error, PyExc_MemoryError, "%s: cannot allocate %zu bytes of scratch memory",
                   operation_, bytes);
  }
  return data_of(block_);
}

MutableTensorView view_of_new(nb::handle tensor, const Plan& plan) {
  return MutableTensorView(data_of(tensor), plan.dtype, plan.shape).on(plan.device);
}

void mark_written(nb::handle tensor) {
  library()->module.attr("autograd").attr("graph").attr("increment_version")(tensor);
}

void adopt_thread_setting() {
  thread_local bool adopted = false;
  if (adopted || library() == nullptr) return;
  library()->module.attr("get_num_threads")();
  adopted = true;
}

}  // namespace segbin::python::torch
