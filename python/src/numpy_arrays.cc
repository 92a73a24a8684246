#include "numpy_arrays.h"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_1_23_API_VERSION
#include <numpy/arrayobject.h>
#include <numpy/arrayscalars.h>

#include <array>
#include <bit>
#include <cstring>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace segbin::python::numpy {
namespace {

static_assert(sizeof(npy_intp) == 8, "sizes and offsets are 64-bit");

// `long` and `long long` are distinct types to NumPy. The first of a dtype's entries is the one
// that results get.
constexpr std::array<std::pair<int, DType>, 14> kBuiltinTypes{{
    {NPY_FLOAT32, DType::kFloat32},
    {NPY_INT64, DType::kInt64},
    {NPY_FLOAT64, DType::kFloat64},
    {NPY_INT32, DType::kInt32},
    {NPY_UINT8, DType::kUInt8},
    {NPY_BOOL, DType::kBool},
    {NPY_FLOAT16, DType::kFloat16},
    {NPY_INT8, DType::kInt8},
    {NPY_INT16, DType::kInt16},
    {NPY_UINT16, DType::kUInt16},
    {NPY_UINT32, DType::kUInt32},
    {NPY_UINT64, DType::kUInt64},
    {NPY_LONGLONG, DType::kInt64},
    {NPY_ULONGLONG, DType::kUInt64},
}};

// Copying a result this small is no slower than giving its memory an owner.
constexpr std::int64_t kMostCopiedBytes = 1024;

constexpr std::endian kSwapped =
    std::endian::native == std::endian::little ? std::endian::big : std::endian::little;

PyArrayObject* as_array(nb::handle array) { return reinterpret_cast<PyArrayObject*>(array.ptr()); }

// The types of ml_dtypes are known by name, so that it need not be installed.
std::optional<DType> dtype_of_added_type(const PyArray_Descr* descriptor) {
  // Asking for a type's name is slow. NumPy never reuses a type number, and the GIL guards the map.
  static std::map<int, std::optional<DType>> seen;
  if (const auto known = seen.find(descriptor->type_num); known != seen.end()) return known->second;
  constexpr std::string_view kPackage = "ml_dtypes.";
  const std::string name = nb::type_name(reinterpret_cast<PyObject*>(descriptor->typeobj)).c_str();
  return seen[descriptor->type_num] =
             name.starts_with(kPackage) ? dtype_named(name.substr(kPackage.size())) : std::nullopt;
}

std::optional<DType> dtype_of_descriptor(const PyArray_Descr* descriptor) {
  for (const auto& [type_number, dtype] : kBuiltinTypes) {
    if (descriptor->type_num == type_number) return dtype;
  }
  if (descriptor->type_num < NPY_USERDEF) return std::nullopt;
  return dtype_of_added_type(descriptor);
}

nb::object own(PyArray_Descr* descriptor) {
  if (descriptor == nullptr) throw nb::python_error();
  return nb::steal(reinterpret_cast<PyObject*>(descriptor));
}

nb::object descriptor_of(const char* operation, DType dtype) {
  for (const auto& [type_number, builtin] : kBuiltinTypes) {
    if (builtin == dtype) return own(PyArray_DescrFromType(type_number));
  }
  const std::string name(name_of(dtype));
  try {
    const nb::object type = nb::module_::import_("ml_dtypes").attr(name.c_str());
    return own(PyArray_DescrFromTypeObject(type.ptr()));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_ImportError)) throw;
    throw Error(ErrorCode::kInvalidDType,
                {operation, "", std::nullopt,
                 "a NumPy result of dtype " + name + " needs the package ml_dtypes"});
  }
}

// A row-major array over `data`, or over new memory if that is null.
nb::object new_array(nb::handle descriptor, const Dims& shape, void* data) {
  PyObject* const array = PyArray_NewFromDescr(
      &PyArray_Type, reinterpret_cast<PyArray_Descr*>(descriptor.inc_ref().ptr()), shape.size(),
      reinterpret_cast<const npy_intp*>(shape.begin()), nullptr, data,
      data == nullptr ? 0 : NPY_ARRAY_CARRAY, nullptr);
  if (array == nullptr) throw nb::python_error();
  return nb::steal(array);
}

nb::object array_over(nb::handle descriptor, const TensorView& view, nb::object owner) {
  nb::object array = new_array(descriptor, view.shape(), const_cast<void*>(view.data()));
  if (PyArray_SetBaseObject(as_array(array), owner.release().ptr()) < 0) throw nb::python_error();
  return array;
}

}  // namespace

void import_api() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}

bool is_array(nb::handle value) { return PyArray_Check(value.ptr()); }

bool is_plain_array(nb::handle value) { return PyArray_CheckExact(value.ptr()); }

bool is_writable(nb::handle array) { return PyArray_ISWRITEABLE(as_array(array)); }

bool is_bool_scalar(nb::handle value) { return PyArray_IsScalar(value.ptr(), Bool); }

TensorView view(const Argument& array) {
  PyArrayObject* const object = as_array(array.value);
  const std::optional<DType> dtype = dtype_of_descriptor(PyArray_DESCR(object));
  if (!dtype) array.refuse_dtype(array.value.attr("dtype"));
  const std::size_t rank = PyArray_NDIM(object);
  array.require_supported_rank(rank);
  const Dims shape = std::span(PyArray_DIMS(object), rank);
  const bool is_native = PyArray_ISNOTSWAPPED(object);
  if (is_native && PyArray_IS_C_CONTIGUOUS(object)) return {PyArray_DATA(object), *dtype, shape};
  return TensorView::from_byte_strides(PyArray_DATA(object), *dtype, shape,
                                       std::span(PyArray_STRIDES(object), rank),
                                       is_native ? std::endian::native : kSwapped);
}

std::optional<DType> dtype_from(nb::handle value) {
  PyArray_Descr* descriptor = nullptr;
  if (PyArray_DescrConverter(value.ptr(), &descriptor) != NPY_SUCCEED) {
    PyErr_Clear();
    return std::nullopt;
  }
  const nb::object owner = own(descriptor);
  return dtype_of_descriptor(descriptor);
}

nb::object borrow(const TensorView& view, nb::object owner) {
  return array_over(descriptor_of("segbin", view.dtype()), view, std::move(owner));
}

nb::object adopt(const char* operation, const Tensor& result) {
  const nb::object descriptor = descriptor_of(operation, result.dtype());
  const std::int64_t bytes = result.size() * size_of(result.dtype());
  if (bytes <= kMostCopiedBytes) {
    nb::object array = new_array(descriptor, result.shape(), nullptr);
    if (bytes > 0) std::memcpy(PyArray_DATA(as_array(array)), result.data(), bytes);
    return array;
  }
  const nb::capsule owner(new Tensor(result),
                          [](void* tensor) noexcept { delete static_cast<Tensor*>(tensor); });
  return array_over(descriptor, result, owner);
}

}  // namespace segbin::python::numpy
