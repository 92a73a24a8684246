// Instructions report mistakes that a host forgives and a device may not. NDEBUG leaves out the
// checks of addresses and values. A report changes no result.
#pragma once

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <string>

#include "segbin_cann/asc/registers.h"
#include "segbin_cann/product.h"

namespace segbin::asc {

using ReportHandler = void (*)(const char* instruction, const char* problem);

namespace detail {

#ifdef NDEBUG
constexpr bool kChecked = false;
#else
constexpr bool kChecked = true;
#endif

// A mistake in a loop is made on every pass, so only the first few are printed.
inline void print_report(const char* instruction, const char* problem) {
  constexpr std::uint64_t kMaxReports = 10;
  static std::atomic<std::uint64_t> reports{0};
  const std::uint64_t number = ++reports;
  if (number > kMaxReports) return;
  std::fprintf(stderr, "%s: %s%s\n", instruction, problem,
               number == kMaxReports ? " (further reports are not shown)" : "");
}

inline std::atomic<ReportHandler> report_handler{print_report};

inline void report(const char* instruction, const char* problem) {
  report_handler.load()(instruction, problem);
}

inline void check_alignment(const char* instruction, const void* address) {
  if (kChecked && reinterpret_cast<std::uintptr_t>(address) % kBlockBytes != 0) {
    report(instruction, "the address is not a multiple of 32");
  }
}

/// An instruction has no status to refuse with. The setting is a request to be told, so this check
/// does not depend on NDEBUG.
inline void check_product_has_histograms(const char* instruction) {
  using cann::detail::Product;
  const cann::detail::ProductSetting& setting = cann::detail::product_setting();
  if (!setting.mistake.empty()) report(instruction, setting.mistake.c_str());
  if (setting.product == Product::kNone || setting.product == Product::kAscend950) return;
  report(instruction, ("CANN offers it only on ascend-950, not on " + setting.clause).c_str());
}

}  // namespace detail

/// Sends every report to `handler`, which may throw or abort. Null restores printing to stderr.
inline void set_report_handler(ReportHandler handler) noexcept {
  detail::report_handler = handler != nullptr ? handler : detail::print_report;
}

}  // namespace segbin::asc
