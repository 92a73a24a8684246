#include "support/checks.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <map>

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

std::uint64_t from_environment(const char* name, std::uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoull(text) : otherwise;
}

std::int64_t input_bytes(const Call& call) {
  std::int64_t bytes = 0;
  for (const auto& [name, array] : call.inputs) bytes += std::ssize(array.bytes());
  return bytes;
}

AssertionResult allocated(const ScratchSpy::Record& used, std::size_t bytes) {
  if (used.allocations <= 1 && !used.from_another_thread && used.unreturned_bytes == 0 &&
      used.bytes == bytes) {
    return AssertionSuccess();
  }
  return AssertionFailure() << "took " << used.bytes << " bytes instead of " << bytes << ", in "
                            << used.allocations << " allocations"
                            << (used.from_another_thread ? " on another thread" : "")
                            << ", and kept " << used.unreturned_bytes;
}

// Runs one call again and again, with its buffers now at one guard page and now at the other.
class Runner {
 public:
  Runner(const Call& call, const Expected& expected)
      : call_(call),
        expected_(expected),
        out_(call.out ? *call.out : Array(expected.low.dtype(), expected.low.shape(), 77)),
        at_start_(call, out_, Edge::kStart),
        at_end_(call, out_, Edge::kEnd),
        random_(input_bytes(call)) {}

  AssertionResult run(const Backend& backend) {
    scratch_.edge = random_.one_in(3) ? Edge::kStart : Edge::kEnd;
    const PlacedCall& placed = scratch_.edge == Edge::kStart ? at_start_ : at_end_;
    Views views = placed.views();
    if (!call_.out && random_.one_in(8)) views.out.reset();
    if (views.out) placed.out().store(out_);

    Context context{.threads = backend.threads, .allocator = &scratch_};
    const Plan plan = call_.plan(views, context);
    std::optional<Workspace> workspace;
    if (random_.one_in(8)) context.workspace = workspace.emplace(plan.scratch_bytes).bytes();
    const Tensor returned = call_.run(views, context);
    if (views.out ? returned.data() != views.out->data() : !returned.is_dense()) {
      return AssertionFailure() << "returned neither out nor a dense array";
    }
    if (plan.dtype != returned.dtype() || plan.shape != returned.shape()) {
      return AssertionFailure() << "planned " << name_of(plan.dtype) << to_string(plan.shape);
    }
    const Array actual = views.out ? placed.out().load() : to_array(returned);
    if (views.out && !placed.out().gaps_are_intact()) {
      return AssertionFailure() << "wrote between or beside the elements of out";
    }
    if (AssertionResult result = check_values(actual, backend.isa); !result) return result;
    if (workspace && !workspace->surroundings_are_intact()) {
      return AssertionFailure() << "wrote outside the workspace";
    }
    if (AssertionResult result = is_within_scratch_bound(plan, views, backend.threads); !result) {
      return result;
    }
    return allocated(scratch_.take_record(), workspace ? 0 : plan.scratch_bytes);
  }

 private:
  AssertionResult check_values(const Array& actual, core::Isa isa) {
    const auto [first, is_first] =
        first_results_.try_emplace(call_.family == Family::kExp ? isa : core::Isa{}, actual);
    if (is_first) return matches(actual, expected_);
    AssertionResult result = matches(actual, first->second);
    return result ? result : result << ", as on the first backend";
  }

  const Call& call_;
  const Expected& expected_;
  Array out_;
  PlacedCall at_start_;
  PlacedCall at_end_;
  Random random_;
  ScratchSpy scratch_;
  std::map<core::Isa, Expected> first_results_;
};

AssertionResult naming(const Call& call, AssertionResult result) {
  return result ? result : result << "\n  in " << call;
}

AssertionResult check(const Call& call, const Expected& expected, Backends backends) {
  Runner runner(call, expected);
  const auto run = [&](const Backend& backend) { return runner.run(backend); };
  return naming(
      call, on_every_backend(call.family, run, backends, input_bytes(call) + expected.low.size()));
}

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

AssertionResult is_within_scratch_bound(const Plan& plan, const Views& views, int threads) {
  double input = 0;
  for (const auto& [name, view] : views.inputs) input += 1.0 * view.size() * size_of(view.dtype());
  const std::optional<TensorView> ids = views["segment_ids"];
  const std::optional<TensorView> weights = views["weights"];
  const double grouping = ids ? 16.0 * (ids->size() + plan.shape[0]) : 0;
  const double wide_bytes =
      weights && !is_float(weights->dtype()) ? 16 : 8;  // Sums that are exact.
  const double bound =
      grouping + wide_bytes * element_count(plan.shape) + std::max(input, threads * 0x1p20);
  if (plan.scratch_bytes <= bound) return AssertionSuccess();
  AssertionResult failure = AssertionFailure();
  failure << "needs " << plan.scratch_bytes << " bytes of scratch, over " << bound << ", on "
          << threads << " threads for " << name_of(plan.dtype) << to_string(plan.shape);
  for (const auto& [name, view] : views.inputs) {
    failure << "; " << name << ": " << name_of(view.dtype()) << to_string(view.shape());
  }
  return failure;
}

AssertionResult is_right(const Call& call, Backends backends) {
  return check(call, call.expected(), backends);
}

AssertionResult gives(const Call& call, const Array& result, Backends backends) {
  if (AssertionResult allowed = matches(result, call.expected()); !allowed) {
    return allowed << ", which the reference gives";
  }
  return check(call, Expected(result), backends);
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

AssertionResult is_refused(const Call& call, ErrorCode code,
                           const std::vector<std::string>& words) {
  std::vector<std::string> all_words = words;
  all_words.push_back(call.name);
  const PlacedCall placed(call, call.out, Edge::kEnd);
  const bool depends_on_values = code == kIdOutOfRange || code == kCountOverflow;
  if (!depends_on_values && code != kOutOfMemory) {
    AssertionResult result = throws([&] { call.plan(placed.views(), {}); }, code, all_words);
    if (!result) return naming(call, result << " when planning");
  }

  ScratchSpy scratch;
  const auto refuses = [&](const Backend& backend) {
    const Context context{.threads = backend.threads, .allocator = &scratch};
    AssertionResult result = throws([&] { call.run(placed.views(), context); }, code, all_words);
    if (!result) return result;
    if (call.out && placed.out().load() != *call.out) return AssertionFailure() << "changed out";
    if (scratch.take_record().unreturned_bytes != 0) return AssertionFailure() << "leaked scratch";
    return result;
  };
  return naming(call, depends_on_values ? on_every_backend(call.family, refuses)
                                        : refuses({core::active_isa(), 2}));
}

AssertionResult holds_for_seeds(int rounds,
                                const std::function<AssertionResult(Random&)>& property) {
  const std::uint64_t first = from_environment("SEGBIN_TEST_SEED", 0);
  const std::uint64_t end = first + from_environment("SEGBIN_TEST_ROUNDS", rounds);
  for (std::uint64_t seed = first; seed != end; ++seed) {
    Random random(seed);
    if (AssertionResult result = property(random); !result) {
      return result << "\n  with SEGBIN_TEST_SEED=" << seed << " SEGBIN_TEST_ROUNDS=1";
    }
  }
  return AssertionSuccess();
}

AssertionResult is_right_for_seeds(int rounds, const std::function<Call(Random&)>& draw) {
  return holds_for_seeds(rounds, [&](Random& random) {
    Call call = draw(random);
    for (const auto& [name, array] : call.inputs) {
      call.layouts[name] = random.layout();
      call.layouts[name].broadcast = random.one_in(4);
    }
    call.layouts["out"] = random.layout();
    return is_right(call);
  });
}

}  // namespace segbin::test
