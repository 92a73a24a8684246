#include "workloads.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <random>
#include <sstream>
#include <stdexcept>

#include "segbin/segbin.h"

namespace segbin::bench {
namespace {

using enum DType;

// Calls `visitor` with a pointer to the elements of a dense tensor.
template <typename Visitor>
auto with_elements(const Tensor& tensor, Visitor visitor) {
  switch (tensor.dtype()) {
    case kUInt8:
      return visitor(static_cast<std::uint8_t*>(tensor.data()));
    case kInt32:
      return visitor(static_cast<std::int32_t*>(tensor.data()));
    case kInt64:
      return visitor(static_cast<std::int64_t*>(tensor.data()));
    case kFloat16:
      return visitor(static_cast<Float16*>(tensor.data()));
    case kBFloat16:
      return visitor(static_cast<BFloat16*>(tensor.data()));
    case kFloat32:
      return visitor(static_cast<float*>(tensor.data()));
    default:
      throw std::invalid_argument("no workload takes " + std::string(name_of(tensor.dtype())));
  }
}

double element(const Tensor& tensor, std::int64_t index) {
  return with_elements(tensor, [index]<typename T>(T* values) -> double {
    return static_cast<std::conditional_t<std::is_arithmetic_v<T>, T, float>>(values[index]);
  });
}

std::int64_t id_at(const Tensor& ids, std::int64_t index) {
  return static_cast<std::int64_t>(element(ids, index));
}

// A tensor whose element `i` is `value(i)`, converted to the dtype.
template <typename Value>
Tensor tabulate(DType dtype, const Dims& shape, Value value) {
  Tensor tensor(dtype, shape);
  with_elements(tensor, [&]<typename T>(T* values) {
    for (std::int64_t i = 0; i < tensor.size(); ++i) values[i] = static_cast<T>(value(i));
  });
  return tensor;
}

class Random {
 public:
  Tensor uniform(DType dtype, const Dims& shape, double from, double to) {
    return tabulate(dtype, shape, [&](std::int64_t) { return from + (to - from) * unit(); });
  }

  Tensor ids(DType dtype, const Dims& shape, std::int64_t bins, Skew skew) {
    if (skew == Skew::kEqual) return tabulate(dtype, shape, [=](std::int64_t) { return bins / 2; });
    if (skew == Skew::kSkewed) {
      std::vector<std::int64_t> permutation(bins);
      std::iota(permutation.begin(), permutation.end(), 0);
      std::shuffle(permutation.begin(), permutation.end(), engine_);
      return tabulate(dtype, shape, [&](std::int64_t) {
        const double u = unit();
        return permutation[static_cast<std::size_t>(bins * (u * u * u * u))];
      });
    }
    Tensor drawn = uniform(dtype, shape, 0, bins);
    if (skew == Skew::kSorted) {
      with_elements(drawn, [&]<typename T>(T* values) {
        if constexpr (std::is_integral_v<T>) std::sort(values, values + drawn.size());
      });
    }
    return drawn;
  }

 private:
  double unit() { return static_cast<std::int64_t>(engine_() >> 11) * 0x1p-53; }

  std::mt19937_64 engine_;
};

struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

void expect(const Tensor& out, std::int64_t index, double expected, Tolerance tolerance = {}) {
  const double actual = element(out, index);
  if (std::abs(actual - expected) <= tolerance.relative * std::abs(expected) + tolerance.absolute) {
    return;
  }
  std::ostringstream message;
  message.precision(17);
  message << "WRONG RESULT: element " << index << " is " << actual << ", not " << expected;
  throw std::runtime_error(message.str());
}

void verify_sums(const Tensor& data, const Tensor& ids, const Tensor& out) {
  const bool is_integer = data.dtype() == kInt32 || data.dtype() == kInt64;
  const std::int64_t width = data.size() / ids.size();
  std::vector<double> sums(out.size());
  for (std::int64_t row = 0; row < ids.size(); ++row) {
    double* const target = &sums[id_at(ids, row) * width];
    for (std::int64_t column = 0; column < width; ++column) {
      const double sum = target[column] + element(data, row * width + column);
      target[column] = is_integer ? sum : static_cast<float>(sum);
    }
  }
  const Tensor rounded =
      tabulate(out.dtype(), out.shape(), [&](std::int64_t i) { return sums[i]; });
  for (std::int64_t i = 0; i < out.size(); ++i) expect(out, i, element(rounded, i));
}

void verify_counts(const Tensor& ids, const std::optional<Tensor>& weights, bool binary,
                   const Tensor& out) {
  const std::int64_t length = ids.shape().back();
  const std::int64_t bins = out.shape().back();
  const bool is_rounded = weights && out.dtype() == kFloat32;
  for (std::int64_t row = 0; row < ids.size() / length; ++row) {
    std::vector<double> counts(bins);
    for (std::int64_t i = row * length; i < (row + 1) * length; ++i) {
      counts[id_at(ids, i)] += weights ? element(*weights, i) : 1;
    }
    for (std::int64_t bin = 0; bin < bins; ++bin) {
      expect(out, row * bins + bin, binary ? std::min(counts[bin], 1.0) : counts[bin],
             {.relative = is_rounded ? 0x1p-23 : 0});
    }
  }
}

// A running product serves here, since float64 cannot underflow on inputs this mild.
void verify_decays(const Tensor& x, const Tensor& out) {
  Tolerance tolerance{.relative = 0x1p-13, .absolute = 0x1p-126};
  if (x.dtype() == kBFloat16) tolerance.relative = 0x1p-7;
  if (x.dtype() == kFloat16) tolerance = {.relative = 0x1p-10, .absolute = 0x1p-24};
  const std::int64_t n = x.shape().back();
  std::vector<double> decays(n);
  for (std::int64_t row = 0; row < x.size(); ++row) {
    const std::int64_t diagonal = row % n;
    const double factor = std::exp(element(x, row));
    for (std::int64_t j = 0; j < n; ++j) {
      decays[j] = j < diagonal ? decays[j] * factor : j == diagonal;
      expect(out, row * n + j, decays[j], tolerance);
    }
  }
}

std::vector<Tensor> inputs_of(const Tensor& first, const std::optional<Tensor>& second) {
  return second ? std::vector{first, *second} : std::vector{first};
}

}  // namespace

Workload prepare(const SegmentSum& problem) {
  Random random;
  const double bound = problem.dtype == kFloat16 ? 1 : 1000;  // No sum may overflow.
  const Tensor data = random.uniform(problem.dtype, problem.shape, -bound, bound);
  const Tensor ids =
      random.ids(problem.id_dtype, {problem.shape[0]}, problem.segments, problem.skew);
  Dims shape = problem.shape;
  shape[0] = problem.segments;
  const Tensor out(problem.dtype, shape);
  const SegmentSumOptions options{.out = out};
  return {.inputs = {data, ids},
          .out = out,
          .run = [=] { segment_sum(data, ids, problem.segments, options); },
          .verify = [=] { verify_sums(data, ids, out); }};
}

Workload prepare(const Bincount& problem) {
  Random random;
  const Tensor ids = random.ids(problem.dtype, problem.shape, problem.bins, problem.skew);
  std::optional<Tensor> weights;
  if (problem.weighted) weights = random.uniform(kFloat32, problem.shape, 0, 1);
  const bool dense = problem.binary || ids.rank() == 2;
  Dims shape = problem.shape;
  shape[ids.rank() - 1] = problem.bins;
  const Tensor out(dense || weights ? kFloat32 : kInt64, shape);
  Workload workload{.inputs = inputs_of(ids, weights), .out = out, .run = nullptr, .verify = [=] {
                      verify_counts(ids, weights, problem.binary, out);
                    }};
  if (dense) {
    const DenseBincountOptions options{
        .weights = weights, .binary_output = problem.binary, .out = out};
    workload.run = [=] { dense_bincount(ids, problem.bins, options); };
  } else {
    const BincountOptions options{.weights = weights, .out = out};
    workload.run = [=] { bincount(ids, options); };
  }
  return workload;
}

Workload prepare(const ExpSegsum& problem) {
  const Tensor x = Random().uniform(problem.dtype, problem.shape, 0, -0.2);
  Dims shape = problem.shape;
  shape.push_back(shape.back());
  const Tensor out(problem.dtype, shape);
  const ExpSegsumOptions options{.out = out};
  return {.inputs = {x},
          .out = out,
          .run = [=] { exp_segsum(x, options); },
          .verify = [=] { verify_decays(x, out); }};
}

Workload prepare(const ByteHistogram& problem) {
  Random random;
  const Tensor data = random.ids(kUInt8, {problem.size}, 256, problem.skew);
  std::optional<Tensor> mask;
  if (problem.masked) mask = random.uniform(kUInt8, {problem.size}, 0, 2);
  const Tensor out(kInt64, {256});
  const ByteHistogramOptions options{.mask = mask, .out = out};
  return {.inputs = inputs_of(data, mask),
          .out = out,
          .run = [=] { byte_histogram(data, options); },
          .verify = [=] { verify_counts(data, mask, false, out); }};
}

}  // namespace segbin::bench
