// The arguments that all reductions share, whatever their keys.
#pragma once

#include <optional>
#include <vector>

#include "invocation.h"
#include "options.h"
#include "segbin/reduce.h"

namespace segbin::python {

/// A named function leaves out those that it does not have.
struct ReduceArguments {
  nb::handle data;
  nb::handle axis;
  nb::handle skip_nan;
  nb::handle out;
  const char* list_kind = "any";
  const char* data_name = "data";
  std::optional<Scalar> fill = std::nullopt;
  nb::handle dtype = Py_None;
  nb::handle precise = Py_False;
  nb::handle return_index = Py_False;
  nb::handle accumulate = Py_False;
  nb::handle mask = Py_None;
  double ddof = 0;
  nb::handle q = Py_None;
  nb::handle exact = Py_False;
};

/// Those arguments as the library takes them.
struct ReduceCall {
  ReduceCall(const char* operation, const ReduceArguments& given)
      : call(operation),
        options{.axis = to_axes(call.argument("axis", given.axis)),
                .fill = given.fill,
                .dtype = unless_none(to_dtype, call.argument("dtype", given.dtype)),
                .precise = to_flag(call.argument("precise", given.precise)),
                .accumulate = to_flag(call.argument("accumulate", given.accumulate)),
                .skip_nan = to_flag(call.argument("skip_nan", given.skip_nan)),
                .ddof = given.ddof,
                .q = to_fractions(call.argument("q", given.q)),
                .exact = to_flag(call.argument("exact", given.exact))},
        data(options.skip_nan ? call.input_with_gaps(given.data_name, given.data, given.list_kind,
                                                     options.missing)
                              : call.input(given.data_name, given.data, given.list_kind)) {
    if (!given.mask.is_none()) options.mask = call.input("mask", given.mask, "mask");
  }

  Invocation call;
  SegmentReduceOptions options;
  TensorView data;
};

inline std::vector<Statistic> to_statistics(const char* operation, nb::handle names) {
  std::vector<Statistic> statistics;
  for (const nb::handle name : names)
    statistics.push_back({to_reduce({operation, "reduce", name})});
  return statistics;
}

}  // namespace segbin::python
