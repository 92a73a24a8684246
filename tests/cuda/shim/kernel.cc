#include "shim/kernel.h"

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include "shim/fiber.h"
#include "shim/memory.h"

namespace shim {
namespace {

constexpr unsigned kWarpSize = 32;

/// Threads that wait for the rest of their block or warp.
struct Meeting {
  std::vector<unsigned> waiting;
  Site site;
};

struct Warp {
  Meeting meeting;
  LaneValues offered;
  LaneValues exchanged;  // Stays as it is until every lane has read it and offered again.
};

class Block {
 public:
  Block(unsigned threads, std::size_t shared_bytes, const std::function<void()>& thread_body)
      : thread_body_(thread_body),
        shared_(shared_bytes),
        fibers_(threads),
        warps_((threads + kWarpSize - 1) / kWarpSize) {}

  void run(std::minstd_rand& random) {
    shared_.soil();
    ready_.resize(fibers_.size());
    std::iota(ready_.begin(), ready_.end(), 0);
    std::size_t ended = 0;
    while (!ready_.empty()) {
      std::swap(ready_[random() % ready_.size()], ready_.back());
      position.thread = ready_.back();
      ready_.pop_back();
      if (!fibers_[position.thread.x].run(thread_body_)) ++ended;
    }
    if (ended < fibers_.size()) fault("some threads wait at a barrier that others never reach");
  }

  void* shared_memory() const { return shared_.data(); }
  void meet_all(const Site& site) { meet(everyone_, fibers_.size(), site); }
  void meet_warp(const Site& site) { meet(warp().meeting, kWarpSize, site); }

  const LaneValues& exchange(std::uint64_t value, const Site& site) {
    Warp& own = warp();
    own.offered[position.thread.x % kWarpSize] = value;
    if (own.meeting.waiting.size() == kWarpSize - 1) own.exchanged = own.offered;
    meet_warp(site);
    return own.exchanged;
  }

 private:
  Warp& warp() { return warps_[position.thread.x / kWarpSize]; }

  void meet(Meeting& meeting, std::size_t size, const Site& site) {
    if (meeting.waiting.empty()) meeting.site = site;
    if (meeting.site.line != site.line) fault("threads wait for each other at different barriers");
    meeting.waiting.push_back(position.thread.x);
    if (meeting.waiting.size() == size) {
      ready_.insert(ready_.end(), meeting.waiting.begin(), meeting.waiting.end());
      meeting.waiting.clear();
    }
    fibers_[position.thread.x].pause();
  }

  const std::function<void()>& thread_body_;
  Memory shared_;
  std::vector<Fiber> fibers_;
  std::vector<Warp> warps_;
  std::vector<unsigned> ready_;
  Meeting everyone_;
};

Block* current_block = nullptr;

bool is_left_out(const Site& site) {
  return left_out_barrier && site.line == left_out_barrier->line &&
         site.file.ends_with(left_out_barrier->file);
}

}  // namespace

void run_kernel(unsigned blocks, unsigned threads, std::size_t shared_bytes,
                const std::function<void()>& thread_body) {
  static std::minstd_rand random;  // Goes on, so that each launch has another order.
  std::vector<unsigned> order(blocks);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), random);

  Block block(threads, shared_bytes, thread_body);
  current_block = &block;
  for (const unsigned index : order) {
    position = {.thread = 0, .block = index, .threads = threads, .blocks = blocks};
    block.run(random);
  }
  current_block = nullptr;
}

void fault(std::string_view what) {
  std::cerr << "emulated GPU: " << what << std::endl;
  std::abort();
}

void* shared_memory() { return current_block->shared_memory(); }

void meet_block(const Site& site) {
  if (!is_left_out(site)) current_block->meet_all(site);
}

void meet_warp(const Site& site) {
  if (!is_left_out(site)) current_block->meet_warp(site);
}

const LaneValues& exchange(unsigned lanes, std::uint64_t value, const Site& site) {
  if (lanes != 0xFFFFFFFF) fault("an operation on part of a warp is not emulated");
  return current_block->exchange(value, site);
}

}  // namespace shim
