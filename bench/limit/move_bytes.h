// The memory limit: the least that any operator must do.
#pragma once

#include <cstddef>
#include <cstdint>

struct Buffer {
  std::uint8_t* data;
  std::size_t size;
};

/// Reads all the buffers but the last and stores over that one, on every OpenMP thread if
/// `parallel`. Returns the XOR of the bytes read.
extern "C" std::uint8_t move_bytes(const Buffer* buffers, int count, bool parallel);
