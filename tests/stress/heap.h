// Stands between the whole program and glibc's malloc and mmap, to count and to refuse. It so sees
// `operator new`, exceptions and OpenMP too, on every thread.
#pragma once

#include <cstdint>

namespace segbin::test {

/// How many blocks have been allocated and not freed, plus the bytes that are mapped.
std::int64_t memory_in_use();

/// While it lives, grants `granted` allocations, refuses the next `refused`, and grants the rest.
class FailingAllocations {
 public:
  FailingAllocations(std::int64_t granted, std::int64_t refused);
  FailingAllocations(const FailingAllocations&) = delete;
  FailingAllocations& operator=(const FailingAllocations&) = delete;
  ~FailingAllocations();

  bool has_refused() const;
};

/// While it lives, any mapping that fits the address space is granted, as by a system that always
/// overcommits.
class Overcommit {
 public:
  Overcommit();
  Overcommit(const Overcommit&) = delete;
  Overcommit& operator=(const Overcommit&) = delete;
  ~Overcommit();
};

}  // namespace segbin::test
