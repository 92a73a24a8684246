// Lets tests reach, with small inputs, the paths that large ones take. No value changes a result.
#pragma once

namespace segbin::cuda {

struct Tuning {
  /// A grid has at most this many blocks for each multiprocessor, and strides over the rest.
  int blocks_per_processor = 64;
  /// The most that a block's table may take, if the card gives that much.
  int shared_table_bytes = 1 << 20;
  /// Sort 64-bit keys and positions even where 32 bits would hold them.
  bool forces_wide_indices = false;
};

inline Tuning& tuning() {
  static Tuning values;
  return values;
}

}  // namespace segbin::cuda
