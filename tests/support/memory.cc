#include "support/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>
#include <utility>

namespace segbin::test {
namespace {

std::size_t page_size() { return sysconf(_SC_PAGESIZE); }

std::size_t round_up(std::size_t size, std::size_t unit) { return (size + unit - 1) / unit * unit; }

void protect(std::span<std::byte> bytes, int protection) {
  if (bytes.empty()) return;  // Linux accepts an empty range, but QEMU does not.
  if (mprotect(bytes.data(), bytes.size(), protection) != 0) {
    throw std::system_error(errno, std::generic_category(), "mprotect");
  }
}

}  // namespace

GuardedPages::GuardedPages(std::size_t min_bytes) {
  const std::size_t size = round_up(min_bytes, page_size());
  void* mapping = mmap(nullptr, size + 2 * page_size(), PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
  bytes_ = {static_cast<std::byte*>(mapping) + page_size(), size};
  protect(bytes_, PROT_READ | PROT_WRITE);
#ifdef MADV_NOHUGEPAGE
  madvise(bytes_.data(), size, MADV_NOHUGEPAGE);  // Some tests touch a few bytes in many gigabytes.
#endif
}

GuardedPages::~GuardedPages() {
  munmap(bytes_.data() - page_size(), bytes_.size() + 2 * page_size());
}

void GuardedPages::make_read_only() const { protect(bytes_, PROT_READ); }

void GuardedPages::allow_only(std::span<const std::span<std::byte>> parts) const {
  protect(bytes_, PROT_NONE);
  for (const std::span<std::byte> part : parts) {
    const std::size_t offset = part.data() - bytes_.data();
    const std::size_t lead = offset % page_size();
    protect(bytes_.subspan(offset - lead, lead + part.size()), PROT_READ | PROT_WRITE);
  }
}

bool is_untouched(std::span<const std::byte> bytes) {
  return bytes.empty() || (bytes[0] == kFiller &&
                           std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
}

Workspace::Workspace(std::size_t size) : pages_(size + 1), size_(size) {
  std::ranges::fill(pages_.bytes(), kFiller);
}

bool Workspace::surroundings_are_intact() const {
  return is_untouched(pages_.bytes().first(1)) && is_untouched(pages_.bytes().subspan(1 + size_));
}

ScratchSpy::Record ScratchSpy::take_record() { return std::exchange(record_, {}); }

void* ScratchSpy::do_allocate(std::size_t bytes, std::size_t alignment) {
  ++record_.allocations;
  record_.bytes += bytes;
  record_.unreturned_bytes += bytes;
  record_.from_another_thread |= std::this_thread::get_id() != owner_;

  const std::size_t size = round_up(bytes, alignment);
  if (!pages_ || pages_->bytes().size() < size) pages_.emplace(size);
  const std::span<std::byte> scratch = pages_->at(edge, size);
  std::fill(scratch.begin(), scratch.end(), kFiller);
  return scratch.data();
}

void ScratchSpy::do_deallocate(void* /*address*/, std::size_t bytes, std::size_t /*alignment*/) {
  record_.unreturned_bytes -= bytes;
}

}  // namespace segbin::test
