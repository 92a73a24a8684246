#include "torch_tensors.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <span>
#include <string>

#include "dlpack_exchange.h"
#include "errors.h"
#include "gil.h"
#include "options.h"

namespace segbin::python::torch {
namespace {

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

  nb::handle module;
  nb::handle tensor_type = keep(module.attr("Tensor"));
  nb::handle parameter_type = keep(module.attr("nn").attr("Parameter"));
  DlpackExchange exchange{tensor_type};
  nb::handle is_grad_enabled = keep(module.attr("is_grad_enabled"));
  nb::handle increment_version =
      keep(module.attr("autograd").attr("graph").attr("increment_version"));
  nb::handle pool = keep(nb::module_::import_("segbin._tensor_pool"));
  nb::handle internals = keep(nb::module_::import_("segbin._torch_internals"));
  nb::handle observers = keep(internals.attr("OBSERVERS"));
  nb::handle forward_level = keep(internals.attr("forward_level"));
  nb::handle is_profiled = keep(internals.attr("is_profiled"));
  nb::handle empty_on_cpu = keep(internals.attr("empty_on_cpu"));
  nb::handle current_stream = keep(internals.attr("current_stream"));
  std::array<nb::handle, kDTypeCount> dtypes;
  struct {
    nb::handle data_ptr = intern("data_ptr");
    nb::handle dtype = intern("dtype");
    nb::handle get_device = intern("get_device");
    nb::handle is_cpu = intern("is_cpu");
    nb::handle is_cuda = intern("is_cuda");
    nb::handle is_inference = intern("is_inference");
    nb::handle is_neg = intern("is_neg");
    nb::handle new_empty = intern("new_empty");
    nb::handle shape = intern("shape");
    nb::handle storage_offset = intern("storage_offset");
    nb::handle element_size = intern("element_size");
    nb::handle numel = intern("numel");
    nb::handle stride = intern("stride");
    nb::handle requires_grad = intern("requires_grad");
    nb::handle dtype_keyword = nb::make_tuple(dtype).release();
  } names;
};

std::optional<Library> found_library;  // The GIL guards it.

[[gnu::noinline]] const Library* find_library() {
  static const nb::handle name = intern("torch");
  const nb::handle module = PyDict_GetItem(PyImport_GetModuleDict(), name.ptr());
  // Another thread may be importing it, and `vmap` comes after all that `Library` reads.
  if (!module || !nb::hasattr(module, "vmap")) return nullptr;
  return &*(found_library = Library(module));
}

/// Null until torch has been imported.
const Library* library() { return found_library ? &*found_library : find_library(); }

bool is_true(const nb::object& value) {
  return !value.is(Py_False) && (value.is(Py_True) || PyObject_IsTrue(value.ptr()) == 1);
}

nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

// These two go to Python without the steps that nanobind adds, as each call asks many times.

bool has(nb::handle tensor, nb::handle flag) {
  return is_true(checked(PyObject_GetAttr(tensor.ptr(), flag.ptr())));
}

bool says_so(nb::handle function) { return is_true(checked(PyObject_CallNoArgs(function.ptr()))); }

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
  if (is_on_cpu(tensor.value)) return {};
  if (!is_on_cuda(tensor.value)) {
    tensor.refuse(ErrorCode::kInvalidDevice, "must be on the CPU or a CUDA device, got " +
                                                 describe(tensor.value.attr("device")));
  }
  return Device::cuda(nb::cast<int>(tensor.value.attr(names.get_device)()));
}

nb::object new_empty(nb::handle like, DType element_type, const Dims& shape) {
  // torch parses sizes given one by one 0.7 us faster than a list of them, and a keyword costs it
  // 0.3 us.
  const auto& names = library()->names;
  std::array<nb::object, kMaxRank> sizes;
  std::array<PyObject*, kMaxRank + 2> arguments;
  std::size_t count = 0;
  arguments[count++] = like.ptr();
  for (int axis = 0; axis < shape.size(); ++axis) {
    sizes[axis] = nb::int_(shape[axis]);
    arguments[count++] = sizes[axis].ptr();
  }
  if (shape.empty()) {
    sizes[0] = nb::make_tuple();
    arguments[count++] = sizes[0].ptr();
  }
  const nb::handle dtype = library()->dtypes[static_cast<int>(element_type)];
  arguments[count] = dtype.ptr();
  const nb::handle keywords = like.attr(names.dtype).is(dtype) ? nb::handle() : names.dtype_keyword;

  nb::object result = nb::steal(or_sleep_at_exit([&] {
    return PyObject_VectorcallMethod(names.new_empty.ptr(), arguments.data(), count,
                                     keywords.ptr());
  }));
  if (!result) throw nb::python_error();
  return result;
}

Error lack_of_memory(const char* operation, const std::string& wanted) {
  return {ErrorCode::kOutOfMemory, {operation, "", std::nullopt, "cannot allocate " + wanted}};
}

/// Raises the library's own error from `error`, if that is a lack of memory on `like`'s device.
void restate_lack_of_memory(const nb::python_error& error, nb::handle like, const char* operation,
                            const std::string& wanted) {
  // On the CPU, torch's allocator fails with a plain RuntimeError. On a GPU, that would be a fault
  // of the device, which must not pass for a lack of memory.
  if (!is_on_cuda(like)) {
    if (error.matches(PyExc_RuntimeError)) raise_from(lack_of_memory(operation, wanted), error);
  } else if (error.matches(library()->module.attr("OutOfMemoryError"))) {
    // A search for a batch size looks for torch's words as well as its type.
    raise_from(lack_of_memory(operation, wanted + ": " + nb::str(error.value()).c_str()), error,
               nb::module_::import_("segbin._torch_errors").attr("OutOfMemoryError"));
  }
}

std::string describe_result(const Plan& plan) {
  return "a result of shape " + to_string(plan.shape) + " and dtype " +
         std::string(name_of(plan.dtype));
}

void* data_of(nb::handle tensor) { return to_pointer(tensor.attr(library()->names.data_ptr)()); }

bool is_of_plain_type(nb::handle tensor) {
  return tensor.type().is(library()->tensor_type) || tensor.type().is(library()->parameter_type);
}

/// Where the elements of an ordinary tensor lie, far sooner than its attributes tell.
/// For any other, and with a torch that lacks the API, those must be asked.
std::optional<nb::dlpack::dltensor> describe_quickly(nb::handle tensor) {
  if (!is_of_plain_type(tensor)) return std::nullopt;
  const auto found = library()->exchange.describe(tensor);
  if (!found || found->ndim > kMaxRank || found->byte_offset != 0 ||
      (found->ndim > 0 && found->strides == nullptr))
    return std::nullopt;
  return found;
}

/// Whether `tensor`, whose data pointer is `data`, has elements but no memory for them. It then
/// points to its offset from null.
bool lacks_memory(nb::handle tensor, const void* data) {
  constexpr std::uintptr_t kBeyondAnyOffset = std::uintptr_t{1} << 44;  // Most heaps lie higher.
  const auto address = reinterpret_cast<std::uintptr_t>(data);
  if (address >= kBeyondAnyOffset) return false;
  const auto& names = library()->names;
  const auto ask = [&](nb::handle method) {
    return nb::cast<std::uintptr_t>(tensor.attr(method)());
  };
  return (address == 0 || address == ask(names.storage_offset) * ask(names.element_size)) &&
         ask(names.numel) > 0;
}

/// Under half the time of `new_empty`, which goes through the dispatcher twice.
nb::object new_plain_on_cpu(const Plan& plan) {
  Dims strides = plan.shape;
  for (std::int64_t axis = strides.size() - 1, stride = 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= std::max<std::int64_t>(plan.shape[axis], 1);
  }
  const nb::tuple arguments = nb::make_tuple(to_tuple(plan.shape), to_tuple(strides),
                                             library()->dtypes[static_cast<int>(plan.dtype)]);
  return checked(or_sleep_at_exit(
      [&] { return PyObject_Call(library()->empty_on_cpu.ptr(), arguments.ptr(), nullptr); }));
}

nb::object allocate_small(nb::handle like, const Plan& plan) {
  const bool is_quick = plan.device.kind == DeviceKind::kCpu && is_of_plain_type(like) &&
                        !library()->empty_on_cpu.is_none() && !is_profiled();
  return is_quick ? new_plain_on_cpu(plan) : new_empty(like, plan.dtype, plan.shape);
}

constexpr std::int64_t kLeastPooledBytes = 4 << 20;

/// They are far quicker to clear than as many small pages. Advice may be declined without harm.
void ask_for_huge_pages([[maybe_unused]] void* data, [[maybe_unused]] std::int64_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::int64_t kHugePageBytes = 2 << 20;
  const std::int64_t gap = -reinterpret_cast<std::uintptr_t>(data) % kHugePageBytes;
  madvise(static_cast<std::byte*>(data) + gap, (bytes - gap) / kHugePageBytes * kHugePageBytes,
          MADV_HUGEPAGE);
#endif
}

/// The system may grant torch what it cannot supply, and kill the process once that is written. The
/// library knows the limits, and takes only addresses for a block that is never touched.
bool could_fit(std::int64_t bytes) {
  constexpr std::int64_t kSurelyFits = 1 << 30;
  try {
    return bytes <= kSurelyFits || Tensor(DType::kUInt8, {bytes}).size() > 0;
  } catch (const Error&) {
    return false;
  }
}

nb::object allocate_large(const char* operation, nb::handle like, const Plan& plan,
                          std::int64_t bytes) {
  const Library& torch = *library();
  const nb::handle dtype = torch.dtypes[static_cast<int>(plan.dtype)];
  nb::object result =
      call_python(torch.pool.attr("take"), like, dtype, tuple_or_none(plan.shape), bytes);
  if (!result.is_none()) return result;
  if (!could_fit(bytes)) throw lack_of_memory(operation, describe_result(plan));
  result = new_empty(like, plan.dtype, plan.shape);
  ask_for_huge_pages(data_of(result), bytes);
  call_python(torch.pool.attr("keep"), result);
  return result;
}

}  // namespace

bool is_tensor(nb::handle value) {
  return library() != nullptr && PyObject_TypeCheck(value.ptr(), reinterpret_cast<PyTypeObject*>(
                                                                     library()->tensor_type.ptr()));
}

bool is_plain(nb::handle tensor) {
  if (!is_of_plain_type(tensor)) return false;
  try {
    const auto found = describe_quickly(tensor);
    return !lacks_memory(tensor, found ? found->data : data_of(tensor));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_RuntimeError)) throw;
    return false;
  }
}

bool is_on_cpu(nb::handle tensor) { return has(tensor, library()->names.is_cpu); }

bool requires_grad(nb::handle value) {
  return is_tensor(value) && has(value, library()->names.requires_grad);
}

bool is_grad_enabled() { return says_so(library()->is_grad_enabled); }

bool is_profiled() { return says_so(library()->is_profiled); }

bool is_observed() {
  if (PyLong_AsLong(checked(PyObject_CallNoArgs(library()->forward_level.ptr())).ptr()) >= 0) {
    return true;
  }
  const auto observers = nb::borrow<nb::tuple>(library()->observers);
  return std::any_of(observers.begin(), observers.end(), says_so);
}

bool is_lazily_negated(nb::handle tensor) {
  PyObject* const self = tensor.ptr();
  return is_true(
      checked(PyObject_VectorcallMethod(library()->names.is_neg.ptr(), &self, 1, nullptr)));
}

TensorView view(const Argument& tensor) {
  if (const std::optional<TensorView> stored = view_if_stored(tensor)) return *stored;
  refuse_as_torch_does(tensor,
                       "has elements but no memory for them, as when its storage was freed");
}

std::optional<nb::dlpack::dltensor> describe_on_cpu(nb::handle value) {
  if (!is_of_plain_type(value) || !is_on_cpu(value) || is_lazily_negated(value))
    return std::nullopt;
  const auto found = describe_quickly(value);
  return found && !lacks_memory(value, found->data) ? found : std::nullopt;
}

nb::object outline(nb::handle tensor) {
  const auto& names = library()->names;
  const nb::object dtype = tensor.attr(names.dtype);
  const auto found = describe_quickly(tensor);
  return nb::make_tuple(
      dtype, found ? to_tuple(std::span(found->shape, found->ndim)) : tensor.attr(names.shape));
}

nb::object with_zeros_stored(nb::handle tensor) {
  return call_python(library()->internals.attr("with_zeros_stored"), tensor);
}

void require_writable(const Argument& tensor) {
  if (!is_true(tensor.value.attr(library()->names.is_inference)()) ||
      is_true(library()->module.attr("is_inference_mode_enabled")())) {
    return;
  }
  refuse_as_torch_does(
      tensor,
      "is an inference tensor, which cannot be written outside inference mode; clone it first");
}

bool carries_derivative(nb::handle value) {
  return is_tensor(value) &&
         is_true(call_python(library()->internals.attr("carries_derivative"), value));
}

std::optional<TensorView> view_if_stored(const Argument& tensor) {
  const auto& names = library()->names;
  const nb::handle value = tensor.value;
  const Device device = device_of(tensor);
  const nb::object torch_dtype = value.attr(names.dtype);
  const std::optional<DType> dtype = dtype_from(torch_dtype);
  if (!dtype) tensor.refuse_dtype(torch_dtype);
  if (const auto found = describe_quickly(value)) {
    const Dims shape = std::span(found->shape, found->ndim);
    const Dims strides = std::span(found->strides, found->ndim);
    if (lacks_memory(value, found->data)) return std::nullopt;
    return TensorView(found->data, *dtype, shape, strides).on(device);
  }
  try {
    const void* const data = data_of(value);
    if (lacks_memory(value, data)) return std::nullopt;
    return TensorView(data, *dtype, to_dims(tensor, value.attr(names.shape)),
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
  return to_pointer(call_python(library()->current_stream, device.index));
}

nb::object allocate(const char* operation, nb::handle like, const Plan& plan) {
  const std::int64_t bytes =
      std::accumulate(plan.shape.begin(), plan.shape.end(), size_of(plan.dtype), std::multiplies());
  const bool is_large = plan.device.kind == DeviceKind::kCpu && bytes >= kLeastPooledBytes;
  try {
    return is_large ? allocate_large(operation, like, plan, bytes) : allocate_small(like, plan);
  } catch (const nb::python_error& error) {
    restate_lack_of_memory(error, like, operation, describe_result(plan));
    throw;
  }
}

void* ScratchAllocator::do_allocate(std::size_t bytes, std::size_t /*alignment*/) {
  const auto locked = or_sleep_at_exit([] { return std::make_unique<nb::gil_scoped_acquire>(); });
  block_.reset();
  try {
    block_ = new_empty(like_, DType::kUInt8, Dims{bytes});
  } catch (const nb::python_error& error) {
    restate_lack_of_memory(error, like_, operation_,
                           std::to_string(bytes) + " bytes of scratch memory");
    throw;
  }
  return data_of(block_);
}

void* data_of_new(nb::handle tensor) {
  const auto found = describe_quickly(tensor);
  return found ? found->data : data_of(tensor);
}

MutableTensorView view_of_new(nb::handle tensor, const Plan& plan) {
  return MutableTensorView(data_of_new(tensor), plan.dtype, plan.shape).on(plan.device);
}

void mark_written(nb::handle tensor) { call_python(library()->increment_version, tensor); }

void adopt_thread_setting() {
  thread_local bool adopted = false;
  if (adopted || library() == nullptr) return;
  library()->module.attr("get_num_threads")();
  adopted = true;
}

}  // namespace segbin::python::torch
