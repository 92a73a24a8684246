#include "support/configs.h"

#include <exception>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "support/random.h"

namespace segbin::test {
namespace {

struct NamedTuning {
  std::string name;
  core::Tuning tuning;
};

std::vector<NamedTuning> strategies_of(Family family) {
  std::vector<NamedTuning> strategies;
  const auto add = [&](const char* name) -> core::Tuning& {
    return strategies.emplace_back(NamedTuning{name, core::tuning()}).tuning;
  };
  add("automatic");
  const bool has_engines =
      family == Family::kReduce || family == Family::kSoftmax || family == Family::kGraph;
  if (has_engines) add("grouped").engine = core::Engine::kGrouped;
  if (has_engines || family == Family::kCount) {
    for (const auto& [name, strategy] : {std::pair("tiles", core::StreamStrategy::kTiles),
                                         std::pair("split", core::StreamStrategy::kSplit)}) {
      core::Tuning& tuning = add(name);
      tuning.engine = core::Engine::kStream;
      tuning.stream_strategy = strategy;
    }
  }
  if (family == Family::kBytes) {
    add("tables").byte_strategy = core::ByteStrategy::kTables;
    add("pairs").byte_strategy = core::ByteStrategy::kPairs;
    add("popcount").byte_strategy = core::ByteStrategy::kPopcount;
  }
  return strategies;
}

// Small caches bring small inputs onto the paths for large ones.
struct Caches {
  std::int64_t core_bytes;
  std::int64_t shared_bytes;
  bool need_hints;
};
constexpr Caches kCaches[] = {
    {1 << 20, 32 << 20, true}, {32 << 10, 256 << 10, false}, {1 << 10, 1 << 10, true}};

testing::AssertionResult run_catching(const ConfigCheck& check, const Config& config) {
  try {
    return check(config);
  } catch (const std::exception& error) {
    return testing::AssertionFailure() << "threw \"" << error.what() << '"';
  }
}

}  // namespace

ScopedTuning::ScopedTuning() { core::tuning().min_nanoseconds_per_thread = 1; }

ScopedTuning::~ScopedTuning() {
  core::force_isa(isa_);
  core::tuning() = tuning_;
}

void on_every_isa(const std::function<void()>& body) {
  const ScopedTuning scope;
  for (const core::Isa isa : core::available_isas()) {
    SCOPED_TRACE(core::name_of(isa));
    core::force_isa(isa);
    body();
  }
}

testing::AssertionResult on_every_config(Family family, const ConfigCheck& check, Configs configs,
                                         std::uint64_t seed) {
  const ScopedTuning scope;
  const std::vector<NamedTuning> strategies = strategies_of(family);
  const bool all = configs == Configs::kAll;
  Random random(seed);
  const int another = static_cast<int>(random.between(2, 8));
  for (const int threads : all ? std::vector{1, 2, 3, 4, 5, 6, 7, 8} : std::vector{1, another}) {
    for (const core::Isa isa : core::available_isas()) {
      core::force_isa(isa);
      for (const auto& [name, tuning] : strategies) {
        const Caches chosen[] = {random.pick(kCaches)};
        for (const Caches& caches : all ? std::span<const Caches>(kCaches) : chosen) {
          core::tuning() = tuning;
          core::tuning().core_cache_bytes = caches.core_bytes;
          core::tuning().shared_cache_bytes = caches.shared_bytes;
          core::tuning().needs_prefetch_hints = caches.need_hints;
          core::tuning().fetches_rows_once = !caches.need_hints;
          if (testing::AssertionResult result = run_catching(check, {isa, threads}); !result) {
            return result << "\n  on " << core::name_of(isa) << ", " << name << " strategy, "
                          << caches.core_bytes << "-byte core cache, " << threads << " threads";
          }
        }
      }
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace segbin::test
