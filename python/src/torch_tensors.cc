#include "torch_tensors.h"

#include <sys/mman.h>

#include <array>
#include <cstdint>
#include <memory>
#include <string>

namespace segbin::python::torch {
namespace {

nb::handle intern(const char* text) { return PyUnicode_InternFromString(text); }

// What each call needs of the torch module, looked up once. The references are never released,
// because a static's destructor runs after the interpreter has gone.
struct Library {
  explicit Library(nb::handle torch_module)
      : module(torch_module.inc_ref()),
        tensor_type(nb::getattr(module, "Tensor").release()),
        strided(nb::getattr(module, "strided").release()) {
    for (int i = 0; i < kDTypeCount; ++i) {
      const std::string name(name_of(static_cast<DType>(i)));
      dtypes[i] = nb::getattr(module, name.c_str(), nb::handle()).release();
    }
  }

  nb::handle module;
  nb::handle tensor_type;
  nb::handle strided;
  std::array<nb::handle, kDTypeCount> dtypes;
  struct {
    nb::handle data_ptr = intern("data_ptr");
    nb::handle dtype = intern("dtype");
    nb::handle is_cpu = intern("is_cpu");
    nb::handle is_neg = intern("is_neg");
    nb::handle is_nested = intern("is_nested");
    nb::handle layout = intern("layout");
    nb::handle new_empty = intern("new_empty");
    nb::handle shape = intern("shape");
    nb::handle stride = intern("stride");
  } names;
};

// Null until torch has been imported. The GIL guards it.
const Library* library() {
  static std::optional<Library> found;
  if (!found) {
    static const nb::handle name = intern("torch");
    const nb::handle module = PyDict_GetItem(PyImport_GetModuleDict(), name.ptr());
    // Another thread may be importing it, and `autograd` comes after all that `Library` reads.
    if (!module || !nb::hasattr(module, "autograd")) return nullptr;
    found = Library(module);
  }
  return &*found;
}

bool is_true(const nb::object& flag) { return flag.ptr() == Py_True; }

Dims to_dims(const Argument& tensor, const nb::object& sequence) {
  const auto values = nb::cast<nb::tuple>(sequence);
  tensor.require_supported_rank(values.size());
  Dims dims;
  for (const nb::handle value : values) dims.push_back(nb::cast<std::int64_t>(value));
  return dims;
}

void* data_of(nb::handle tensor) {
  return PyLong_AsVoidPtr(tensor.attr(library()->names.data_ptr)().ptr());
}

// First touching a large result in 4 KiB pages takes longer than computing it. NumPy's allocator
// gives this advice by itself; torch's does not.
void advise_huge_pages([[maybe_unused]] void* data, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t kHugePageBytes = 2 << 20;
  if (bytes >= 2 * kHugePageBytes && std::align(kHugePageBytes, 1, data, bytes) != nullptr) {
    madvise(data, bytes - bytes % kHugePageBytes, MADV_HUGEPAGE);
  }
#endif
}

}  // namespace

bool is_tensor(nb::handle value) {
  return library() != nullptr && PyObject_TypeCheck(value.ptr(), reinterpret_cast<PyTypeObject*>(
                                                                     library()->tensor_type.ptr()));
}

bool is_lazily_negated(nb::handle tensor) {
  return is_true(tensor.attr(library()->names.is_neg)());
}

MutableTensorView view(const Argument& tensor) {
  const auto& names = library()->names;
  const nb::handle value = tensor.value;
  if (!is_true(value.attr(names.is_cpu))) {
    tensor.refuse(ErrorCode::kInvalidValue,
                  std::string("must be on the CPU, got ") + nb::str(value.attr("device")).c_str());
  }
  if (is_true(value.attr(names.is_nested))) {
    tensor.refuse(ErrorCode::kInvalidDType, "must be a strided tensor, got a nested one");
  }
  if (const nb::object layout = value.attr(names.layout); !layout.is(library()->strided)) {
    tensor.refuse(ErrorCode::kInvalidDType,
                  std::string("must be a strided tensor, got ") + nb::str(layout).c_str());
  }
  const nb::object torch_dtype = value.attr(names.dtype);
  const std::optional<DType> dtype = dtype_from(torch_dtype);
  if (!dtype) tensor.refuse_dtype(torch_dtype);
  return {data_of(value), *dtype, to_dims(tensor, value.attr(names.shape)),
          to_dims(tensor, value.attr(names.stride)())};
}

std::optional<DType> dtype_from(nb::handle value) {
  if (library() == nullptr) return std::nullopt;
  for (int i = 0; i < kDTypeCount; ++i) {
    if (value.is(library()->dtypes[i])) return static_cast<DType>(i);
  }
  return std::nullopt;
}

nb::object allocate(nb::handle like, const Plan& plan) {
  const auto& names = library()->names;
  const nb::handle dtype = library()->dtypes[static_cast<int>(plan.dtype)];
  nb::list shape;
  for (const std::int64_t size : plan.shape) shape.append(size);
  try {
    // Parsing a keyword costs torch more than the comparison costs us.
    if (nb::getattr(like, names.dtype).is(dtype)) return like.attr(names.new_empty)(shape);
    return like.attr(names.new_empty)(shape, nb::arg("dtype") = dtype);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_RuntimeError)) throw;  // How torch's allocator fails.
    return {};
  }
}

MutableTensorView view_of_new(nb::handle tensor, const Plan& plan) {
  void* const data = data_of(tensor);
  advise_huge_pages(data, result_bytes(plan));
  return {data, plan.dtype, plan.shape};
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
