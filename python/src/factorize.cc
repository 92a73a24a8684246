#include "segbin/factorize.h"

#include "define.h"
#include "invocation.h"
#include "operators.h"
#include "options.h"

namespace segbin::python {
namespace {

nb::object call_factorize(nb::handle keys_object, nb::handle sort) {
  Invocation call("factorize");
  const TensorView keys = call.input("keys", keys_object, "ids");
  const FactorizeOptions options{.sort = to_flag(call.argument("sort", sort))};
  if (call.has_placeholder()) {
    const Plan plan = plan_factorize(keys, options, call.context());
    return nb::make_tuple(to_str(name_of(plan.dtype)), to_str(name_of(keys.dtype())));
  }
  const Factorization found =
      call.compute([&] { return factorize(keys, options, call.context()); });
  // The library allocates these, as no size is known beforehand.
  const auto adopt = [&](const Tensor& result) {
    nb::object array = numpy::adopt(call.operation(), result);
    if (!call.tensor_argument()) return array;
    return call_python(nb::module_::import_("torch").attr("from_numpy"), array);
  };
  return nb::make_tuple(adopt(found.ids), adopt(found.uniques));
}

}  // namespace

void define_factorize(nb::module_& module) {
  define(module, "factorize", call_factorize, "keys", "sort");
}

}  // namespace segbin::python
