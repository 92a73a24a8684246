// The inputs of the cost models. None of them changes a bit of any result.
#pragma once

#include <cstdint>
#include <optional>

namespace segbin::core {

enum class Engine {
  kStream,   ///< Read the rows in order, and add each to its slot in a table.
  kGrouped,  ///< Sort the row numbers by slot, and reduce each group in the first-level cache.
};

enum class StreamStrategy {
  kTiles,  ///< Each task finishes a cache-sized piece of the result.
  kSplit,  ///< Each task reads a part of the rows into a table, and the tables are merged.
};

enum class ByteStrategy {
  kTables,    ///< Scalar increments into several tables.
  kPairs,     ///< One increment for two bytes, where the data allows.
  kPopcount,  ///< Positional population counts on AVX-512.
};

struct Tuning {
  /// The cache that one core has to itself.
  std::int64_t core_cache_bytes;
  /// The last-level cache.
  std::int64_t shared_cache_bytes;
  /// The least work that pays for one more thread. Tests set 1 to spread small inputs.
  std::int64_t min_nanoseconds_per_thread;
  /// Whether it pays to prefetch a group's rows where they lie close together. Xeons gain by it.
  /// Zen 3 reads such rows 1.5 times as fast unaided.
  bool needs_prefetch_hints = true;
  /// Whether scattered rows are best prefetched with a non-temporal hint. Measured only on Zen 3.
  bool fetches_rows_once = false;
  /// The time to read a byte from the last-level cache, as a share of that from memory.
  double cached_read_cost = 1;
  /// The time to read a byte that other threads read too, over the time to read it alone.
  double shared_read_cost = 1;
  /// The share of a cache miss that remains when a slot is prefetched.
  double prefetched_miss_cost = 1;

  // A forced engine or strategy is taken wherever it can give the promised result.
  std::optional<Engine> engine = std::nullopt;
  std::optional<StreamStrategy> stream_strategy = std::nullopt;
  std::optional<ByteStrategy> byte_strategy = std::nullopt;
};

/// This machine's values. Tests and benchmarks may change them while no call is running.
Tuning& tuning();

}  // namespace segbin::core
