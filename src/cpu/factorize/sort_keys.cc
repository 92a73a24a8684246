// A radix sort, from the last column to the first and from the lowest digit to the highest.
#include "cpu/factorize/sort_keys.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <type_traits>

#include "core/dtypes.h"

namespace segbin::cpu::factorizing {
namespace {

constexpr int kDigitBits = 11;

struct [[gnu::packed]] Item {
  std::uint64_t ordinal;  // Sorts as one element of the key does.
  std::int32_t id;
};

/// Sets each item's ordinal from the element at `offset` in its key, less the smallest such
/// element. Returns the largest ordinal.
template <typename Word>
std::uint64_t read_ordinals(const KeyList& keys, std::int64_t offset, bool is_signed,
                            std::vector<Item>& items) {
  const std::uint64_t sign = is_signed ? std::uint64_t{1} << (8 * sizeof(Word) - 1) : 0;
  std::uint64_t least = UINT64_MAX;
  std::uint64_t most = 0;
  for (Item& item : items) {
    Word word = 0;
    std::memcpy(&word, keys[item.id] + offset, sizeof word);
    const std::uint64_t ordinal = word ^ sign;
    item.ordinal = ordinal;
    least = std::min(least, ordinal);
    most = std::max(most, ordinal);
  }
  for (Item& item : items) item.ordinal -= least;
  return most - least;
}

void sort_by_digit(const std::vector<Item>& items, int shift, std::vector<Item>& sorted) {
  const auto digit = [shift](const Item& item) {
    return item.ordinal >> shift & ((1 << kDigitBits) - 1);
  };
  std::array<std::int32_t, 1 << kDigitBits> next{};
  for (const Item& item : items) ++next[digit(item)];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), 0);
  for (const Item& item : items) sorted[next[digit(item)]++] = item;
}

}  // namespace

std::vector<std::int32_t> rank_keys(const KeyList& keys, DType dtype) {
  if (keys.size() < 2) return std::vector<std::int32_t>(keys.size());
  std::vector<Item> items(keys.size());
  std::vector<Item> spare(keys.size());
  for (std::int32_t id = 0; id < keys.size(); ++id) items[id].id = id;
  for (std::int64_t offset = keys.width(); (offset -= size_of(dtype)) >= 0;) {
    std::uint64_t largest = 0;
    core::visit_size(dtype, [&](auto type) {
      using Word = std::make_unsigned_t<typename decltype(type)::type>;
      largest = read_ordinals<Word>(keys, offset, core::is_signed_integer(dtype), items);
    });
    for (int shift = 0; shift < 64 && largest >> shift != 0; shift += kDigitBits) {
      sort_by_digit(items, shift, spare);
      items.swap(spare);
    }
  }
  std::vector<std::int32_t> ranks(keys.size());
  for (std::int32_t rank = 0; rank < keys.size(); ++rank) ranks[items[rank].id] = rank;
  return ranks;
}

}  // namespace segbin::cpu::factorizing
