// Calls of the operators on seeded random inputs, drawn as the Python benchmark draws them.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "segbin/tensor.h"

namespace segbin::bench {

enum class Skew { kUniform, kSkewed, kSorted, kEqual };

struct Workload {
  std::vector<Tensor> inputs;
  Tensor out;
  /// Calls the operator with `out`.
  std::function<void()> run;
  /// Compares `out` with a scalar loop's result, and throws at the first wrong element.
  std::function<void()> verify;
};

struct SegmentSum {
  Dims shape;
  DType dtype;
  std::int64_t segments;
  DType id_dtype = DType::kInt64;
  Skew skew = Skew::kUniform;
};

/// `bincount` for 1-D input, and `dense_bincount` for 2-D or binary.
struct Bincount {
  Dims shape;
  DType dtype;
  std::int64_t bins;
  Skew skew = Skew::kUniform;
  bool weighted = false;
  bool binary = false;
};

struct ExpSegsum {
  Dims shape;
  DType dtype;
};

struct ByteHistogram {
  std::int64_t size;
  Skew skew = Skew::kUniform;
  bool masked = false;
};

Workload prepare(const SegmentSum& problem);
Workload prepare(const Bincount& problem);
Workload prepare(const ExpSegsum& problem);
Workload prepare(const ByteHistogram& problem);

}  // namespace segbin::bench
