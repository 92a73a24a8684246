#pragma once

#include <cstdint>
#include <cstring>

namespace segbin::cpu {

/// Reads a word from an address of any alignment.
template <typename Word>
Word load_word(const std::uint8_t* bytes) {
  Word word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

}  // namespace segbin::cpu
