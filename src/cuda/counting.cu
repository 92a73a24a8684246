#include "cuda/counting.h"

#include <algorithm>
#include <type_traits>

#include "cuda/block_tables.h"

namespace segbin::cuda {
namespace {

/// Stands for the id dtypes that have no kernel of their own.
struct AnyId {};

template <typename Id>
__device__ auto read_id(const Array& ids, std::int64_t position) {
  if constexpr (std::is_same_v<Id, AnyId>) {
    return ids.read<std::int64_t>(position);
  } else {
    return ids.load<Id>(position);
  }
}

/// Adds a block's counts to the `totals`.
struct EmptyCounts {
  __device__ void operator()(unsigned count, std::int64_t batch, unsigned bin) const {
    if (count != 0) atomicAdd(&totals[batch * bins + bin], Counter{count});
  }

  Counter* totals;
  std::int64_t bins;
};

/// Reads whole packs, and leaves the few ids around them to the first threads.
template <typename Id>
__global__ void __launch_bounds__(kMostTableThreads, 1)
    // NOLINTNEXTLINE(readability-non-const-parameter): atomicAdd writes through it.
    count_plain_ids(Tables tables, PlainSlots<Id> slots, Counter* totals) {
  constexpr unsigned kSize = kPackSize<Id>;
  constexpr unsigned kInFlight = 2;
  using Ids = Pack<Id, kSize>;
  using Unsigned = std::conditional_t<sizeof(Id) == 8, std::uint64_t, std::uint32_t>;
  const auto fill = [&](unsigned* table, std::int64_t /*batch*/, core::Range part) {
    bool is_any_bad = false;
    const auto count = [&](Id id) {
      const bool is_bin = static_cast<Unsigned>(id) < tables.cells;
      if (is_bin) atomicAdd(&table[static_cast<unsigned>(id)], 1U);
      is_any_bad |= !is_bin;
    };
    const Id* const ids = slots.ids + part.first;
    const auto size = static_cast<unsigned>(part.size);
    const auto head = std::min(
        static_cast<unsigned>(-reinterpret_cast<std::uintptr_t>(ids) % kPackBytes / sizeof(Id)),
        size);
    const unsigned packs = (size - head) / kSize;
    for (unsigned first = threadIdx.x; first < packs; first += kInFlight * blockDim.x) {
      Ids loaded[kInFlight];
#pragma unroll
      for (unsigned i = 0; i < kInFlight; ++i) {
        loaded[i] =
            reinterpret_cast<const Ids*>(ids + head)[std::min(first + i * blockDim.x, packs - 1)];
      }
#pragma unroll
      for (unsigned i = 0; i < kInFlight; ++i) {
        if (i > 0 && first + i * blockDim.x >= packs) continue;
#pragma unroll
        for (const Id id : loaded[i].values) count(id);
      }
    }
    const unsigned loose = threadIdx.x + (threadIdx.x < head ? 0 : packs * kSize);
    if (loose < size) count(ids[loose]);
    if (is_any_bad && slots.bad_id_flag != nullptr) atomicOr(slots.bad_id_flag, 1U);
  };
  tables.for_each<unsigned>(fill, EmptyCounts{totals, slots.bins});
}

template <typename Id>
__global__ void __launch_bounds__(kMostTableThreads, 1)
    count_in_tables(Tables tables, const __grid_constant__ Slots slots, Counter* totals) {
  constexpr int kInFlight = 4;
  const auto fill = [&](unsigned* table, std::int64_t batch, core::Range part) {
    const std::int64_t first_slot = batch * slots.bins;
    for (const std::int64_t first :
         Steps{part.first + threadIdx.x, part.end(), std::int64_t{kInFlight} * blockDim.x}) {
      const auto position = [&](int i) { return first + std::int64_t{i} * blockDim.x; };
      decltype(read_id<Id>(slots.ids, 0)) ids[kInFlight];
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        ids[i] = read_id<Id>(slots.ids, position(i) < part.end() ? position(i) : first);
      }
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        if (position(i) >= part.end()) continue;
        const std::int64_t slot = slots.of(ids[i], position(i), batch);
        if (slot >= first_slot) {
          atomicAdd(&table[slot - first_slot], 1U);
        } else if (slot != kNoSlot) {  // A negative id that was folded into the batch before.
          atomicAdd(&totals[slot], Counter{1});
        }
      }
    }
  };
  tables.for_each<unsigned>(fill, EmptyCounts{totals, slots.bins});
}

/// Lanes with the same slot add once between them, so that skewed ids do not queue at one address.
/// The first such lane gets the mask of all of them. The others, and lanes without a slot, get 0.
__device__ unsigned lanes_to_add_for(std::int64_t slot) {
  const unsigned peers = __match_any_sync(kWholeWarp, static_cast<Counter>(slot));
  return slot != kNoSlot && __ffs(peers) - 1 == lane_index() ? peers : 0;
}

template <typename AnySlots>
__global__ void count_directly(const __grid_constant__ AnySlots slots, Counter* totals) {
  for (const std::int64_t task : by_warp(core::ceil_div(slots.size, kWarpSize))) {
    const std::int64_t position = task * kWarpSize + lane_index();
    const std::int64_t slot = position < slots.size ? slots.at(position) : kNoSlot;
    const unsigned lanes = lanes_to_add_for(slot);
    if (lanes != 0) atomicAdd(&totals[slot], Counter(__popc(lanes)));
  }
}

/// Adds in 128 bits: the thread whose addition wraps the low counter carries into the high one.
__device__ void add_to_total(Counter* totals, std::int64_t slot, core::Int128 sum) {
  const auto low = static_cast<Counter>(sum);
  auto high = static_cast<Counter>(sum >> 64);
  if (atomicAdd(&totals[2 * slot], low) + low < low) ++high;
  if (high != 0) atomicAdd(&totals[2 * slot + 1], high);
}

__device__ core::Int128 weight_of(const Array& weights, Counter bits) {
  return weights.dtype() == DType::kUInt64 ? core::Int128{bits}
                                           : core::Int128{static_cast<std::int64_t>(bits)};
}

/// The sums of the weights' low 32 bits, read as signed, and of their remainders. The remainder is
/// 0 for most weights.
struct WeightSums {
  SharedSum low;
  SharedSum high;
};

__global__ void __launch_bounds__(kMostTableThreads, 1)
    add_weights_in_tables(Tables tables, const __grid_constant__ Slots slots,
                          const __grid_constant__ Array weights, Counter* totals) {
  tables.for_each<WeightSums>(
      [&](WeightSums* table, std::int64_t batch, core::Range part) {
        const std::int64_t first_slot = batch * slots.bins;
        for (const std::int64_t at : Steps{part.first + threadIdx.x, part.end(), blockDim.x}) {
          const core::Int128 weight = weight_of(weights, weights.read<std::int64_t>(at));
          const std::int64_t slot = slots.of(slots.ids.read<std::int64_t>(at), at, batch);
          if (slot >= first_slot) {
            const auto low = static_cast<std::int32_t>(weight);
            WeightSums& sums = table[slot - first_slot];
            sums.low.add(low);
            if (weight != low) sums.high.add(static_cast<std::int64_t>((weight - low) >> 32));
          } else if (slot != kNoSlot) {
            add_to_total(totals, slot, weight);
          }
        }
      },
      [&](const WeightSums& sums, std::int64_t batch, unsigned bin) {
        const core::Int128 sum = (core::Int128{sums.high.value()} << 32) + sums.low.value();
        if (sum != 0) add_to_total(totals, batch * slots.bins + bin, sum);
      });
}

__global__ void add_weights(const __grid_constant__ Slots slots,
                            const __grid_constant__ Array weights, Counter* totals) {
  for (const std::int64_t task : by_warp(core::ceil_div(slots.size, kWarpSize))) {
    const std::int64_t position = task * kWarpSize + lane_index();
    const std::int64_t slot = position < slots.size ? slots.at(position) : kNoSlot;
    const Counter weight = slot != kNoSlot ? weights.read<std::int64_t>(position) : 0;
    const unsigned lanes = lanes_to_add_for(slot);
    core::Int128 sum = weight_of(weights, weight);
    for (unsigned rest = lanes & (lanes - 1); __any_sync(kWholeWarp, rest != 0) != 0;
         rest &= rest - 1) {
      const Counter other = __shfl_sync(kWholeWarp, weight, rest != 0 ? __ffs(rest) - 1 : 0);
      if (rest != 0) sum += weight_of(weights, other);
    }
    if (lanes != 0) add_to_total(totals, slot, sum);
  }
}

template <typename Cell, typename Kernel, typename... Arguments>
bool launch_on_bins(const Queue& queue, const Slots& slots, Kernel kernel,
                    const Arguments&... arguments) {
  return slots.size > 0 && launch_on_tables<Cell>(queue, kernel, slots.size / slots.length,
                                                  slots.length, 1, slots.bins, arguments...);
}

bool count_on_tables(const Queue& queue, const Slots& slots, Counter* totals) {
  const DType dtype = slots.ids.dtype();
  const auto plainly = [&]<typename Id>(Id /*type*/) {
    return launch_on_bins<unsigned>(queue, slots, count_plain_ids<Id>, slots.as_plain<Id>(),
                                    totals);
  };
  if (slots.is_plain()) {
    if (dtype == DType::kUInt8) return plainly(std::uint8_t());
    if (dtype == DType::kInt32) return plainly(std::int32_t());
    if (dtype == DType::kInt64) return plainly(std::int64_t());
  }
  const auto kernel = dtype == DType::kInt32   ? count_in_tables<std::int32_t>
                      : dtype == DType::kInt64 ? count_in_tables<std::int64_t>
                                               : count_in_tables<AnyId>;
  return launch_on_bins<unsigned>(queue, slots, kernel, slots, totals);
}

}  // namespace

void count_ids(const Queue& queue, const Slots& slots, Counter* totals) {
  if (count_on_tables(queue, slots, totals)) return;
  slots.visit([&]<typename AnySlots>(const AnySlots& chosen) {
    queue.launch(count_directly<AnySlots>, thread_for_each(slots.size), chosen, totals);
  });
}

void add_integer_weights(const Queue& queue, const Slots& slots, const TensorView& weights,
                         Counter* totals) {
  const Array array(weights);
  if (launch_on_bins<WeightSums>(queue, slots, add_weights_in_tables, slots, array, totals)) return;
  queue.launch(add_weights, thread_for_each(slots.size), slots, array, totals);
}

}  // namespace segbin::cuda
