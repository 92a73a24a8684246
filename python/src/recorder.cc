// The forward and backward passes of an operator on plain tensors. In Python, their bookkeeping
// would take several times as long as a small kernel. Even nanobind's handling of arguments would
// show, so the functions that run in each call are bound by hand.
//
// `segbin.torch._recording` describes the fields that are read here.
#include "recorder.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "errors.h"
#include "gil.h"
#include "reduction_passes.h"
#include "torch_tensors.h"

namespace segbin::python {
namespace {

using nb::handle;

/// Whether `value` cannot change before the backward pass, and so needs no conversion.
bool is_constant(handle value) {
  PyObject* const object = value.ptr();
  return value.is_none() || PyLong_CheckExact(object) || PyBool_Check(object) ||
         PyUnicode_CheckExact(object) || PyFloat_CheckExact(object) || torch::dtype_from(value);
}

/// The attributes of an autograd context.
struct {
  handle to_save;
  handle saved_tensors;
  handle values;
} names;

struct Signature {
  explicit Signature(handle given)
      : size(field<std::size_t>(given, "size")),
        arrays(field<unsigned>(given, "arrays")),
        gaps(field<unsigned>(given, "gaps")),
        flag_at(field<std::optional<Place>>(given, "flag_at")),
        reduce_at(field<std::optional<Place>>(given, "reduce_at")),
        no_destination(field<nb::tuple>(given, "no_destination")) {}

  bool is_array(Place place) const { return (arrays >> place & 1) != 0; }

  /// Whether `arguments` can be recorded as they are, without conversion in Python.
  bool settles(Values arguments) const {
    if (arguments.size() != size + no_destination.size()) return false;
    for (Place place = 0; place < size; ++place) {
      PyObject* const value = arguments[place];
      if (!is_array(place) && !is_constant(value)) return false;
      if ((gaps >> place & 1) != 0 && value != Py_None && value != Py_False) return false;
    }
    for (std::size_t i = 0; i < no_destination.size(); ++i) {
      if (!item(no_destination, i).is(arguments[size + i])) return false;
    }
    return !flag_at || PyBool_Check(arguments[*flag_at]);
  }

  std::size_t size;
  unsigned arrays;
  unsigned gaps;
  std::optional<Place> flag_at;
  std::optional<Place> reduce_at;
  nb::tuple no_destination;
};

/// Room for the values of any operator, or for its arguments.
using ValueArray = std::array<PyObject*, 20>;

class Passes {
 public:
  explicit Passes(handle given)
      : signature_(given.attr("signature")),
        kernel_(given.attr("kernel")),
        apply_(given.attr("apply")),
        general_(given.attr("general")),
        needs_index_(field<bool>(given, "needs_index")),
        inputs_(field<std::vector<Place>>(given, "inputs")),
        saved_(field<decltype(saved_)>(given, "saved")) {
    if (signature_.size + 2 > ValueArray().size()) throw nb::value_error("too many parameters");
    if (const nb::object reduction = given.attr("reduction"); !reduction.is_none()) {
      reduction_.emplace(reduction);
    }
  }

  /// Computes the results, and then has autograd adopt them.
  nb::object forward(handle self, Values arguments) const {
    const std::size_t size = signature_.size;
    ValueArray values;
    std::ranges::copy(arguments.first(size), values.begin());
    nb::object results = compute(values);
    const bool are_several = PyTuple_Check(results.ptr());
    values[size] = are_several ? item(results, 0).ptr() : results.ptr();
    values[size + 1] = needs_index_ ? item(results, 1).ptr() : Py_None;

    const nb::tuple tensors = tensors_to_save(values);
    const nb::tuple record = nb::make_tuple(needs_index_ ? handle(values[size]) : handle(results),
                                            tensors, the_rest(self, values, tensors));
    ValueArray given{record.ptr()};
    std::ranges::transform(inputs_, given.begin() + 1, [&](Place place) { return values[place]; });
    nb::object recorded = call_python_with(apply_, std::span(given).first(1 + inputs_.size()));
    const bool gives_index = signature_.flag_at && arguments[*signature_.flag_at] == Py_True;
    return gives_index ? nb::make_tuple(recorded, handle(values[size + 1])) : recorded;
  }

  nb::object backward(handle context, handle rest, Values grads) const {
    ValueArray storage;
    const std::span values = std::span(storage).first(signature_.size + 2);
    for (Place place = 0; place < values.size(); ++place) {
      values[place] = place < signature_.size ? item(rest, place).ptr() : Py_None;
    }
    const nb::object tensors =
        or_sleep_at_exit([&] { return nb::getattr(context, names.saved_tensors); });
    for (std::size_t i = 0; i < saved_.size(); ++i) {
      if (!item(tensors, i).is_none()) values[saved_[i].first] = item(tensors, i).ptr();
    }
    if (const nb::object gradient =
            reduction_ ? reduction_->backward(values, grads[0]) : nb::object()) {
      return nb::make_tuple(nb::none(), gradient);
    }
    return call_python(general_, context, as_tuple(values), as_tuple(grads));
  }

 private:
  static nb::tuple as_tuple(Values values) {
    return tuple_of(values.size(), [&](std::size_t i) { return handle(values[i]); });
  }

  nb::object compute(ValueArray arguments) const {
    if (nb::object results = reduction_ ? reduction_->forward(arguments) : nb::object()) {
      return results;
    }
    if (needs_index_ && signature_.flag_at) arguments[*signature_.flag_at] = Py_True;
    std::size_t size = signature_.size;
    for (const handle nothing : signature_.no_destination) arguments[size++] = nothing.ptr();
    return call_python_with(kernel_, std::span(arguments).first(size));
  }

  nb::tuple tensors_to_save(Values values) const {
    return tuple_of(saved_.size(), [&](std::size_t i) -> handle {
      const auto [place, only_for] = saved_[i];
      const bool is_used = !only_for || torch::requires_grad(values[*only_for]);
      return is_used && torch::is_tensor(values[place]) ? values[place] : Py_None;
    });
  }

  /// The arguments that are not in `saved`, followed by `self`. Tensors are replaced by their dtype
  /// and shape: one held outside autograd would escape its version checks and hooks, and be freed
  /// late.
  nb::tuple the_rest(handle self, ValueArray values, handle saved) const {
    for (std::size_t i = 0; i < saved_.size(); ++i) {
      if (!item(saved, i).is_none()) values[saved_[i].first] = Py_None;
    }
    values[signature_.size] = self.ptr();
    return tuple_of(signature_.size + 1, [&](Place place) {
      const handle value = values[place];
      const bool is_tensor =
          signature_.is_array(place) && !value.is_none() && torch::is_tensor(value);
      return is_tensor ? torch::outline(value) : nb::borrow(value);
    });
  }

  Signature signature_;
  nb::object kernel_;
  nb::object apply_;
  nb::object general_;
  bool needs_index_;
  std::vector<Place> inputs_;
  std::vector<std::pair<Place, std::optional<Place>>> saved_;
  std::optional<ReductionPasses> reduction_;
};

struct Recorder {
  Signature signature;
  nb::dict passes;
  nb::object otherwise;
};

nb::object record(handle self, Values arguments) {
  const auto& [signature, passes, otherwise] = *nb::inst_ptr<Recorder>(self);
  if (signature.settles(arguments)) {
    PyObject* const reduce = signature.reduce_at ? arguments[*signature.reduce_at] : Py_None;
    if (const handle found = PyDict_GetItem(passes.ptr(), reduce)) {
      return nb::inst_ptr<Passes>(found)->forward(found, arguments);
    }
  }
  return call_python_with(otherwise, arguments);
}

/// Takes the context, what `Passes::forward` recorded, and the inputs.
nb::object adopt(handle /*self*/, Values arguments) {
  const handle record = arguments[1];
  nb::setattr(arguments[0], names.to_save, item(record, 1));
  nb::setattr(arguments[0], names.values, item(record, 2));
  return nb::borrow(item(record, 0));
}

/// A method of the context, which takes the gradient of each result.
nb::object differentiate(handle context, Values grads) {
  if (grads.empty()) throw nb::type_error("SegbinBackward takes a gradient");
  const nb::object values = nb::getattr(context, names.values);
  const handle passes = item(values, PyTuple_Size(values.ptr()) - 1);
  return nb::inst_ptr<Passes>(passes)->backward(context, values, grads);
}

/// `Passes::forward`, for arguments in a tuple.
nb::object record_tuple(nb::handle_t<Passes> self, const nb::tuple& values) {
  ValueArray arguments;
  if (values.size() > arguments.size()) throw nb::value_error("too many arguments");
  for (Place place = 0; place < values.size(); ++place)
    arguments[place] = item(values, place).ptr();
  return or_sleep_at_exit([&] {
    return nb::inst_ptr<Passes>(self)->forward(self, std::span(arguments).first(values.size()));
  });
}

template <nb::object (*kFunction)(handle, Values)>
PyMethodDef* definition_of(const char* name) {
  const auto call = +[](PyObject* own, PyObject* const* arguments, Py_ssize_t count) -> PyObject* {
    try {
      const Values given(arguments, count);
      return or_sleep_at_exit([&] { return kFunction(own, given); }).release().ptr();
    } catch (const std::exception&) {
      raise_in_python(std::current_exception());
      return nullptr;
    }
  };
  // The way through `void (*)()` is the one that compilers accept without a warning.
  static PyMethodDef definition{name,
                                reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call)),
                                METH_FASTCALL, nullptr};
  return &definition;
}

template <nb::object (*kFunction)(handle, Values)>
nb::object bind(const char* name, handle self = {}) {
  return nb::steal(PyCFunction_New(definition_of<kFunction>(name), self.ptr()));
}

}  // namespace

void define_recorder(nb::module_& module) {
  names = {intern("to_save"), intern("saved_tensors"), intern("values")};
  nb::class_<Passes>(module, "Passes")
      .def(nb::init<handle>(), nb::arg("description"))
      .def("record", record_tuple);
  nb::class_<Recorder>(module, "_Recorder");  // NOLINT(bugprone-unused-raii): it registers.
  module.def("make_recorder", [](handle signature, nb::dict passes, nb::object otherwise) {
    return bind<record>("record", nb::cast(Recorder{Signature(signature), std::move(passes),
                                                    std::move(otherwise)}));
  });
  module.attr("recorded_forward") = bind<adopt>("recorded_forward");
  // As a method of `object`, it can be put into any class.
  module.attr("recorded_backward") = nb::steal(
      PyDescr_NewMethod(&PyBaseObject_Type, definition_of<differentiate>("recorded_backward")));
}

}  // namespace segbin::python
