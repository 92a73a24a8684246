// The inputs of the cost models. None of them changes a bit of any result.
#pragma once

#include <cstdint>
#include <optional>

namespace segbin::core {

enum class SumStrategy {
  kStream,   ///< Read the rows in order, and add each to its segment's row in a table.
  kGrouped,  ///< Sort the row numbers by segment, and sum each segment in registers.
};

enum class CountStrategy {
  kTiles,  ///< Each task finishes a cache-sized piece of the result.
  kSplit,  ///< Each task counts a part of a row into a table, and the tables are added up.
};

enum class ByteStrategy {
  kTables,    ///< Scalar increments into several tables.
  kPopcount,  ///< Positional population counts on AVX-512.
};

struct Tuning {
  /// The cache that one core has to itself.
  std::int64_t core_cache_bytes;
  /// The last-level cache.
  std::int64_t shared_cache_bytes;
  /// The least work that pays for one more thread. Tests set 1 to spread small inputs.
  std::int64_t min_nanoseconds_per_thread;

  // A forced strategy is taken wherever it can give the promised result.
  std::optional<SumStrategy> sum_strategy = std::nullopt;
  std::optional<CountStrategy> count_strategy = std::nullopt;
  std::optional<ByteStrategy> byte_strategy = std::nullopt;
};

/// This machine's values. Tests and benchmarks may change them while no call is running.
Tuning& tuning();

}  // namespace segbin::core
