#include "reference/ssd_scan.h"

#include <cmath>
#include <cstdint>
#include <vector>

namespace segbin::test {
namespace {

using Values = std::vector<double>;
using NamedValues = std::map<std::string, Values>;

Dims state_shape(const NamedArrays& arguments) {
  const Dims& x = arguments.at("x").shape();
  return {x[0], x[2], x[3], arguments.at("B").shape()[3]};
}

bool restarts(const NamedArrays& arguments, std::int64_t token) {
  const auto seq_idx = arguments.find("seq_idx");
  return seq_idx != arguments.end() && seq_idx->second[token] != seq_idx->second[token - 1];
}

/// With `magnitudes`, every term is taken as positive.
NamedValues recur(const NamedArrays& arguments, bool magnitudes) {
  const Dims& shape = arguments.at("x").shape();
  const std::int64_t T = shape[1], H = shape[2], P = shape[3];
  const std::int64_t G = arguments.at("B").shape()[2], N = arguments.at("B").shape()[3];
  const Values zero_state(element_count(state_shape(arguments)));
  NamedValues in{{"D", Values(H)}, {"initial_state", zero_state}, {"grad_final_state", zero_state}};
  for (const auto& [name, array] : arguments) {
    Values& values = in[name] = Values(array.size());
    for (std::int64_t i = 0; i < array.size(); ++i) {
      values[i] = static_cast<double>(magnitudes ? std::abs(array[i]) : array[i]);
    }
  }
  NamedValues out{{"y", Values(in["x"].size())}, {"final_state", zero_state}};
  for (const char* name : {"x", "dt", "A", "B", "C", "D", "initial_state"}) {
    out[name].resize(in[name].size());
  }

  const Values &x = in["x"], &dt = in["dt"], &A = in["A"], &B = in["B"], &C = in["C"];
  const Values &D = in["D"], &grad = in["grad"];
  Values &y = out["y"], &dx = out["x"], &ddt = out["dt"], &dA = out["A"], &dB = out["B"];
  Values &dC = out["C"], &dD = out["D"];
  Values states(T + 1);
  Values decays(T);
  for (std::int64_t lane = 0; lane < shape[0] * H * P; ++lane) {
    const std::int64_t batch = lane / P / H, h = lane / P % H, p = lane % P;
    const auto at_head = [&](std::int64_t t) { return (batch * T + t) * H + h; };
    for (std::int64_t t = 0; t < T; ++t) {
      const std::int64_t i = at_head(t) * P + p;
      decays[t] = std::exp(dt[at_head(t)] * static_cast<double>(arguments.at("A")[h]));
      if (t > 0 && restarts(arguments, batch * T + t)) decays[t] = 0;
      y[i] += D[h] * x[i];
      dx[i] += D[h] * grad[i];
      dD[h] += x[i] * grad[i];
    }
    for (std::int64_t n = 0; n < N; ++n) {
      const auto at_group = [&](std::int64_t t) {
        return ((batch * T + t) * G + h / (H / G)) * N + n;
      };
      states[0] = in["initial_state"][lane * N + n];
      for (std::int64_t t = 0; t < T; ++t) {
        const std::int64_t i = at_head(t) * P + p;
        states[t + 1] = decays[t] * states[t] + dt[at_head(t)] * x[i] * B[at_group(t)];
        y[i] += states[t + 1] * C[at_group(t)];
      }
      out["final_state"][lane * N + n] = states[T];

      double grad_state = in["grad_final_state"][lane * N + n];
      for (std::int64_t t = T - 1; t >= 0; --t) {
        const std::int64_t k = at_head(t), i = k * P + p, j = at_group(t);
        grad_state += grad[i] * C[j];
        dC[j] += grad[i] * states[t + 1];
        dx[i] += grad_state * dt[k] * B[j];
        dB[j] += grad_state * dt[k] * x[i];
        ddt[k] += grad_state * (x[i] * B[j] + A[h] * decays[t] * states[t]);
        dA[h] += grad_state * dt[k] * decays[t] * states[t];
        grad_state *= decays[t];
      }
      out["initial_state"][lane * N + n] = grad_state;
    }
  }
  return out;
}

}  // namespace

std::map<std::string, Expected> expected_scan(const NamedArrays& arguments) {
  const NamedValues magnitudes = recur(arguments, true);
  NamedArrays models = arguments;
  models.emplace("y", arguments.at("x"));
  models.emplace("final_state", Array(kFloat32, state_shape(arguments)));

  std::map<std::string, Expected> results;
  for (const auto& [name, values] : recur(arguments, false)) {
    if (!models.contains(name)) continue;
    constexpr double kFlushed = 1e-30;
    Expected& expected = results.emplace(name, models.at(name)).first->second;
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
      expected.set(i, values[i], 1e-5 * magnitudes.at(name)[i] + kFlushed);
    }
  }
  return results;
}

}  // namespace segbin::test
