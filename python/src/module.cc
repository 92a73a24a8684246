// segbin._core. The package's functions add defaults and documentation.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <limits>

#include "combiner.h"
#include "define.h"
#include "dispatch.h"
#include "errors.h"
#include "groupings.h"
#include "invocation.h"
#include "numpy_arrays.h"
#include "operators.h"
#include "options.h"
#include "recorder.h"
#include "segbin/compare.h"
#include "segbin/runtime.h"

namespace segbin::python {
namespace {

using nb::handle;

nb::tuple call_compare(handle actual_object, handle golden_object, handle dtype) {
  Invocation call("compare");
  const TensorView actual = call.input("actual", actual_object, "any");
  const TensorView golden = call.input("golden", golden_object, "any");
  const CompareOptions options{unless_none(to_precision, call.argument("dtype", dtype))};
  const Comparison result =
      without_gil([&] { return compare(actual, golden, options, call.context()); });
  return nb::make_tuple(result.mere, result.mare, result.threshold, result.passed,
                        tuple_or_none(result.worst_index));
}

void call_set_num_threads(handle n) {
  using Limits = std::numeric_limits<int>;
  const std::int64_t threads = to_integer({"set_num_threads", "n", n});
  set_num_threads(
      static_cast<int>(std::clamp<std::int64_t>(threads, Limits::min(), Limits::max())));
}

int call_get_num_threads() {
  torch::adopt_thread_setting();
  return get_num_threads();
}

nb::dict call_info() {
  torch::adopt_thread_setting();
  const Info facts = info();
  nb::dict result;
  result["version"] = facts.version;
  result["isa"] = facts.isa;
  result["available_isas"] = facts.available_isas;
  result["threads"] = facts.threads;
  result["cuda"] = facts.cuda;
  return result;
}

}  // namespace
}  // namespace segbin::python

NB_MODULE(_core, module) {
  using namespace segbin::python;
  numpy::import_api();
  translate_errors();
  nb::set_leak_warnings(false);  // The library never prints.
  module.attr("__version__") = SEGBIN_VERSION;
  define_reductions(module);
  define_aggregates(module);
  define_counts(module);
  define_bins(module);
  define_factorize(module);
  define_scans(module);
  define_groupings(module);
  define_combiner(module);
  define_dispatch(module);
  define_recorder(module);
  define(module, "compare", call_compare, "actual", "golden", "dtype");
  define(module, "set_num_threads", call_set_num_threads, "n");
  define(module, "get_num_threads", call_get_num_threads);
  define(module, "release_memory", segbin::release_memory);
  define(module, "info", call_info);
}
