// The histogram instructions. Each adds to 128 counters: `bin0` those of the values 0 to 127, and
// `bin1` those of 128 to 255. The mask selects lanes of `src`. Counters wrap at 65536.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "segbin_cann/asc/checks.h"
#include "segbin_cann/asc/registers.h"

namespace segbin::asc::detail {

inline constexpr std::size_t kBins = vector_uint16_t::kLanes;

/// How often each byte value occurs among a register's active lanes.
class ByteCounts {
 public:
  /// Valid until this thread's next call. Kernels give the same register to `bin0` and `bin1`, so
  /// keeping the last answer saves half of the counting.
  static const ByteCounts& of(const vector_uint8_t& source, const Mask& mask) {
    static thread_local ByteCounts last;
    if (std::memcmp(source.bytes, last.source_.bytes, sizeof source.bytes) != 0 ||
        std::memcmp(mask.bits, last.mask_.bits, sizeof mask.bits) != 0) {
      last.recount(source, mask);
    }
    return last;
  }

  unsigned operator[](std::size_t value) const {
    return 0U + tables_[0][value] + tables_[1][value] + tables_[2][value] + tables_[3][value];
  }

 private:
  void recount(const vector_uint8_t& source, const Mask& mask) {
    source_ = source;
    mask_ = mask;
    std::memset(tables_, 0, sizeof tables_);
    for (std::size_t group = 0; group < sizeof mask.bits; ++group) {
      const unsigned char* const values = source.bytes + 8 * group;
      const unsigned bits = mask.bits[group];
      if (bits == 0xFF) {
        add_eight(values, 0xFF);  // With a constant, the compiler drops the mask's arithmetic.
      } else if (bits != 0) {
        add_eight(values, bits);
      }
    }
  }

  void add_eight(const unsigned char* values, unsigned bits) {
#pragma GCC unroll 8
    for (unsigned i = 0; i < 8; ++i) {
      std::uint8_t& count = tables_[i % 4][values[i]];
      count = static_cast<std::uint8_t>(count + ((bits >> i) & 1U));
    }
  }

  vector_uint8_t source_ = {};
  Mask mask_ = {};
  // Lanes take turns at four tables, so that in a run of one value an increment need not wait for
  // the last. A table sees 64 lanes, which a byte can count.
  std::uint8_t tables_[4][256] = {};
};

inline void add_to_counters(const char* instruction, vector_uint16_t& counters,
                            const vector_uint16_t& increments) {
  check_product_has_histograms(instruction);
  if (kChecked) {
    unsigned carries = 0;
    for (std::size_t i = 0; i < kBins; ++i) carries |= 0U + lane(counters, i) + lane(increments, i);
    if (carries > UINT16_MAX) report(instruction, "a 16-bit counter overflows");
  }
  counters = make_register<std::uint16_t>(
      [&](std::size_t i) { return lane(counters, i) + lane(increments, i); });
}

inline vector_uint16_t frequencies(const ByteCounts& counts, std::size_t first_value) {
  return make_register<std::uint16_t>([&](std::size_t i) { return counts[first_value + i]; });
}

inline vector_uint16_t running_totals(const ByteCounts& counts, std::size_t first_value) {
  unsigned total = 0;
  for (std::size_t value = 0; value < first_value; ++value) total += counts[value];
  return make_register<std::uint16_t>(
      [&](std::size_t i) { return total += counts[first_value + i]; });
}

}  // namespace segbin::asc::detail

/// Adds to `dst[n]` the number of active lanes that equal `n`.
inline void asc_frequency_histogram_bin0(vector_uint16_t& dst, vector_uint8_t src,
                                         vector_bool mask) {
  using namespace segbin::asc::detail;
  add_to_counters(__func__, dst, frequencies(ByteCounts::of(src, mask), 0));
}

/// Adds to `dst[n]` the number of active lanes that equal `n + 128`.
inline void asc_frequency_histogram_bin1(vector_uint16_t& dst, vector_uint8_t src,
                                         vector_bool mask) {
  using namespace segbin::asc::detail;
  add_to_counters(__func__, dst, frequencies(ByteCounts::of(src, mask), kBins));
}

/// Adds to `dst[n]` the number of active lanes that are at most `n`.
inline void asc_cumulative_histogram_bin0(vector_uint16_t& dst, vector_uint8_t src,
                                          vector_bool mask) {
  using namespace segbin::asc::detail;
  add_to_counters(__func__, dst, running_totals(ByteCounts::of(src, mask), 0));
}

/// Adds to `dst[n]` the number of active lanes that are at most `n + 128`.
inline void asc_cumulative_histogram_bin1(vector_uint16_t& dst, vector_uint8_t src,
                                          vector_bool mask) {
  using namespace segbin::asc::detail;
  add_to_counters(__func__, dst, running_totals(ByteCounts::of(src, mask), kBins));
}
