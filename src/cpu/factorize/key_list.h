#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <vector>

namespace segbin::cpu::factorizing {

/// Keys of `width` bytes, by their ids. It grows a page at a time, so growing never copies the
/// keys.
class KeyList {
 public:
  explicit KeyList(std::int64_t width)
      : width_(width),
        page_bits_(static_cast<int>(
            std::bit_width(static_cast<std::uint64_t>(kPageBytes / 2 / (width + 1))))) {}

  std::int64_t width() const { return width_; }
  std::int32_t size() const { return size_; }

  /// The keys in a page, which are contiguous. Each page starts at a multiple of this.
  std::int64_t page_keys() const { return std::int64_t{1} << page_bits_; }

  std::byte* operator[](std::int64_t id) const {
    return pages_[id >> page_bits_].get() + (id & (page_keys() - 1)) * width_;
  }

  void push_back(const std::byte* key) {
    if ((size_ & (page_keys() - 1)) == 0) {
      pages_.push_back(std::make_unique_for_overwrite<std::byte[]>(page_keys() * width_));
    }
    std::memcpy((*this)[size_++], key, width_);
  }

 private:
  static constexpr std::int64_t kPageBytes = 32 << 10;

  std::int64_t width_;
  int page_bits_;
  std::int32_t size_ = 0;
  std::vector<std::unique_ptr<std::byte[]>> pages_;
};

}  // namespace segbin::cpu::factorizing
