#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/problems.h"
#include "core/scratch.h"
#include "cpu/bytes/channel_counters.h"

namespace segbin::cpu {

/// Counts images of 8-bit or 16-bit values whose channels lie side by side. Each channel is a
/// batch, so the stream engine would read an image once for each.
class InterleavedChannels {
 public:
  /// Returns nothing unless the problem is of that kind, and large enough to be worth the tables.
  static std::optional<InterleavedChannels> of(const core::BincountProblem& problem,
                                               core::Threads threads);

  std::size_t scratch_bytes() const { return layout_.bytes(); }
  core::Outcome run(const core::Scratch& scratch) const;

 private:
  InterleavedChannels(const core::BincountProblem& problem, const TensorView& pixels,
                      const ChannelCounter::Format& format, core::Threads threads);

  const core::BincountProblem& problem_;
  TensorView pixels_;  // With the channels last.
  ChannelCounter::Format format_;
  core::Threads threads_;
  std::int64_t parts_;  // How many parts each image is cut into.
  std::int64_t table_stride_;
  std::int64_t tables_at_;
  core::ScratchLayout layout_;
};

}  // namespace segbin::cpu
