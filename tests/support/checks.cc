#include "support/checks.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstring>

#include "support/back_end.h"

namespace segbin::test {
namespace {

using testing::AssertionFailure;
using testing::AssertionResult;
using testing::AssertionSuccess;

bool same_bits(const Array& a, const Array& b, std::int64_t index) {
  return std::memcmp(a.address(index), b.address(index), size_of(a.dtype())) == 0;
}

bool has_word(const std::string& text, const std::string& word) {
  const auto is_letter = [&](std::size_t at) {
    return at < text.size() && (std::isalnum(text[at]) != 0 || text[at] == '_');
  };
  for (auto at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) {
    if (!is_letter(at - 1) && !is_letter(at + word.size())) return true;
  }
  return false;
}

AssertionResult naming(const TestCall& call, AssertionResult result) {
  return result ? result : result << "\n  in " << call;
}

const BackEnd* current_back_end = &cpu_back_end();

}  // namespace

AssertionResult matches(const Array& actual, const Expected& expected) {
  const auto& [low, high] = expected;
  if (actual.dtype() != low.dtype() || actual.shape() != low.shape()) {
    return AssertionFailure() << "got " << name_of(actual.dtype()) << to_string(actual.shape())
                              << " instead of " << name_of(low.dtype()) << to_string(low.shape());
  }
  if (actual == low) return AssertionSuccess();
  for (std::int64_t i = 0, size = actual.size(); i < size; ++i) {
    if (same_bits(actual, low, i) || same_bits(actual, high, i)) continue;
    if (std::isnan(actual[i]) && std::isnan(low[i])) continue;
    if (low[i] < high[i] && low[i] <= actual[i] && actual[i] <= high[i]) continue;
    AssertionResult failure = AssertionFailure();
    failure << "element " << i << " of " << name_of(low.dtype()) << to_string(low.shape()) << " is "
            << actual[i] << " instead of " << low[i];
    return low[i] < high[i] ? failure << " to " << high[i] : failure;
  }
  return AssertionSuccess();
}

AssertionResult is_within_scratch_bound(const Plan& plan, const Views& views, std::int64_t groups,
                                        int threads, int accumulator_bytes) {
  double input = 0;
  for (const auto& [name, view] : views.inputs) input += 1.0 * view.size() * size_of(view.dtype());
  const std::optional<TensorView> ids = views["segment_ids"];
  const std::optional<TensorView> weights = views["weights"];
  const double grouping = 16.0 * (groups + (ids ? ids->size() : 0));
  const double wide_bytes =
      weights && !is_float(weights->dtype()) ? 16 : accumulator_bytes;  // Sums that are exact.
  const double bound = grouping + wide_bytes * element_count(plan.shape) +
                       std::max(input * std::max(accumulator_bytes / 16.0, 1.0), threads * 0x1p20);
  if (plan.scratch_bytes <= bound) return AssertionSuccess();
  AssertionResult failure = AssertionFailure();
  failure << "needs " << plan.scratch_bytes << " bytes of scratch, over " << bound << ", on "
          << threads << " threads for " << name_of(plan.dtype) << to_string(plan.shape);
  for (const auto& [name, view] : views.inputs) {
    failure << "; " << name << ": " << name_of(view.dtype()) << to_string(view.shape());
  }
  return failure;
}

AssertionResult is_right(const TestCall& call, Configs configs) {
  return naming(call, current_back_end->gives(call, call.expected(), configs));
}

AssertionResult gives(const TestCall& call, const Array& result, Configs configs) {
  if (AssertionResult allowed = matches(result, call.expected()); !allowed) {
    return allowed << ", which the reference gives";
  }
  return naming(call, current_back_end->gives(call, Expected(result), configs));
}

AssertionResult throws(const std::function<void()>& action, ErrorCode code,
                       const std::vector<std::string>& words) {
  try {
    action();
  } catch (const Error& error) {
    AssertionResult failure = AssertionFailure() << "threw \"" << error.what() << "\" ";
    if (error.code() != code) {
      return failure << "with code " << static_cast<int>(error.code()) << " instead of "
                     << static_cast<int>(code);
    }
    for (const std::string& word : words) {
      if (!has_word(error.what(), word)) return failure << "which lacks \"" << word << '"';
    }
    return AssertionSuccess();
  }
  return AssertionFailure() << "threw nothing";
}

AssertionResult is_refused(const TestCall& call, ErrorCode code,
                           const std::vector<std::string>& words) {
  Refusal refusal{code, words};
  refusal.words.push_back(call.name);
  return naming(call, current_back_end->refuses(call, refusal));
}

AssertionResult Refusal::is_made(const TestCall& call, const Views& views,
                                 const Context& context) const {
  if (!depends_on_values() && code != kOutOfMemory) {
    AssertionResult result = throws([&] { call.plan(views, context); }, code, words);
    if (!result) return result << " when planning";
  }
  return throws([&] { call.run(views, context); }, code, words);
}

void run_checks_on(const BackEnd& back_end) { current_back_end = &back_end; }

AssertionResult is_right_along_all_axes(
    const std::function<TestCall(const Dims& shape, const Axes& axis)>& make) {
  const Dims shape{3, 2, 5, 8};
  for (int set = 1; set < 1 << shape.size(); ++set) {
    Dims axes;
    for (int axis = 0; axis < shape.size(); ++axis) {
      if ((set >> axis & 1) != 0) axes.push_back(axis);
    }
    for (const int row_gap : {0, 4}) {
      TestCall call = make(shape, Axes(axes));
      for (const auto& [name, array] : call.inputs) call.layouts[name].row_gap = row_gap;
      if (AssertionResult right = is_right(call); !right)
        return right << " along " << to_string(axes);
    }
  }
  return AssertionSuccess();
}

AssertionResult is_right_for_seeds(int rounds, const std::function<TestCall(Random&)>& draw) {
  return holds_for_seeds(rounds, [&](Random& random) {
    if (random.one_in(4)) random.start_broadcasting();
    TestCall call = draw(random);
    for (const auto& [name, array] : call.inputs) call.layouts[name] = random.layout();
    call.layouts["out"] = random.layout();
    call.layouts["out"].broadcast = false;
    return is_right(call);
  });
}

}  // namespace segbin::test
