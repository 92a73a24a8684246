// A call's scratch memory: laid out first, so that its size is known beforehand, then obtained in
// one piece before anything is written.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <optional>
#include <string_view>

#include "core/arithmetic.h"
#include "core/memory.h"
#include "core/threads.h"
#include "segbin/execution.h"

namespace segbin::core {

class ScratchLayout {
 public:
  /// Makes room for `bytes`, starting a cache line, and returns their offset. The count is wide so
  /// that an absurd product fails as an allocation does, rather than wrapping.
  std::int64_t reserve(Int128 bytes) {
    const std::int64_t offset = end_;
    end_ = round_up(static_cast<std::int64_t>(std::min(end_ + bytes, kImpossibleBytes)),
                    kCacheLineBytes);
    return offset;
  }

  /// With the slack that lets memory of any alignment serve.
  std::size_t bytes() const { return end_ == 0 ? 0 : end_ + kCacheLineBytes; }

 private:
  static constexpr Int128 kImpossibleBytes = Int128{1} << 62;

  std::int64_t end_ = 0;
};

class Scratch {
 public:
  /// Takes `bytes` from the context's workspace or allocator. Errors name `op`.
  Scratch(std::string_view op, std::size_t bytes, const Context& context);
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  /// `offset` comes from the `ScratchLayout`.
  template <typename T>
  T* at(std::int64_t offset) const {
    return static_cast<T*>(static_cast<void*>(aligned_ + offset));
  }

  /// For a problem that is solved as a step of this one, in `bytes` that were reserved for it.
  Context lend(std::int64_t offset, std::size_t bytes, Threads threads) const {
    Context context = threads.context();
    context.workspace = std::span(at<std::byte>(offset), bytes);
    return context;
  }

 private:
  std::byte small_[4 << 10];  // Saves a small call the heap.
  std::optional<Buffer> own_;
  std::pmr::memory_resource* allocator_ = nullptr;  // Null unless the block is from there.
  void* block_ = nullptr;
  std::size_t bytes_;
  std::byte* aligned_ = nullptr;
};

/// The most scratch memory for a call that is promised to need none, but is quicker with some.
inline std::size_t spare_bytes(const Context& context) {
  if (context.workspace) return context.workspace->size();
  return context.allocator != nullptr ? 0 : SIZE_MAX;
}

// A back end plans a problem in one function, which ends with `finish(bytes, run)`. These are the
// two ways to finish, so the size that is reported cannot differ from the size that is used.

struct ReportScratch {
  template <typename Run>
  std::size_t operator()(std::size_t bytes, const Run& /*run*/) const {
    return bytes;
  }
};

struct RunWithScratch {
  template <typename Run>
  auto operator()(std::size_t bytes, const Run& run) const {
    return run(Scratch(op, bytes, context));
  }

  std::string_view op;
  const Context& context;
};

}  // namespace segbin::core
