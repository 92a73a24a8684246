// Memory that shows an access out of bounds: it lies between pages that fault when touched.
#pragma once

#include <cstddef>
#include <memory_resource>
#include <optional>
#include <span>
#include <thread>

namespace segbin::test {

/// Fills whatever the library must neither rely on nor change. As a float of any width it is NaN.
inline constexpr std::byte kFiller{0xFF};

/// Which end of a buffer touches a guard page.
enum class Edge { kStart, kEnd };

class GuardedPages {
 public:
  explicit GuardedPages(std::size_t min_bytes);
  GuardedPages(const GuardedPages&) = delete;
  GuardedPages& operator=(const GuardedPages&) = delete;
  ~GuardedPages();

  /// All that lies between the guards.
  std::span<std::byte> bytes() const { return bytes_; }
  std::span<std::byte> at(Edge edge, std::size_t size) const {
    return edge == Edge::kStart ? bytes_.first(size) : bytes_.last(size);
  }

  void make_read_only() const;
  /// Makes every page fault that holds none of `parts`.
  void allow_only(std::span<const std::span<std::byte>> parts) const;

 private:
  std::span<std::byte> bytes_;
};

/// Whether every byte is `kFiller`.
bool is_untouched(std::span<const std::byte> bytes);

/// Dirty memory for `Context::workspace`, at the worst alignment there is.
class Workspace {
 public:
  explicit Workspace(std::size_t size);

  std::span<std::byte> bytes() const { return pages_.bytes().subspan(1, size_); }
  bool surroundings_are_intact() const;

 private:
  GuardedPages pages_;
  std::size_t size_;
};

/// Hands out dirty, guarded scratch memory and records how it was asked for.
class ScratchSpy : public std::pmr::memory_resource {
 public:
  struct Record {
    int allocations = 0;
    std::size_t bytes = 0;
    std::size_t unreturned_bytes = 0;
    bool from_another_thread = false;
  };

  /// What happened since the last time this was called.
  Record take_record();

  Edge edge = Edge::kEnd;

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override;
  void do_deallocate(void* address, std::size_t bytes, std::size_t alignment) override;
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  std::optional<GuardedPages> pages_;
  std::thread::id owner_ = std::this_thread::get_id();
  Record record_;
};

}  // namespace segbin::test
