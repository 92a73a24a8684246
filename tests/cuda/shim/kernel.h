// Runs a kernel on one host thread. Blocks run one after another, in a shuffled order. Within each,
// a thread that is picked at random runs until it ends or has to wait, so a kernel that lacks a
// barrier reads what has not been written yet, or what has been overwritten.
#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

namespace shim {

struct Index {
  Index(unsigned value = 1) : x(value) {}

  unsigned x;
};

/// Of the thread that is running.
struct Position {
  Index thread, block, threads, blocks;
};
inline Position position;

/// A place in a kernel's source. As a default argument, it is that of the call.
struct Site {
  Site(const char* in = __builtin_FILE(), int at = __builtin_LINE()) : file(in), line(at) {}
  // NOLINTNEXTLINE(modernize-use-nullptr): it takes the comparison with zero for a pointer's.
  friend auto operator<=>(const Site&, const Site&) = default;

  std::string_view file;
  int line;
};

/// The kernels run as if this one had not been written. Its file is named without the folder.
inline std::optional<Site> left_out_barrier;

using LaneValues = std::array<std::uint64_t, 32>;

void run_kernel(unsigned blocks, unsigned threads, std::size_t shared_bytes,
                const std::function<void()>& thread_body);

/// Ends the process, as a GPU would end the context or hang.
[[noreturn]] void fault(std::string_view what);

// These are for the thread that is running. All who meet must do so at the same site.

void* shared_memory();
void meet_block(const Site& site);
void meet_warp(const Site& site);
/// Gives the value of every lane of the warp. `lanes` must name them all.
const LaneValues& exchange(unsigned lanes, std::uint64_t value, const Site& site);

}  // namespace shim
