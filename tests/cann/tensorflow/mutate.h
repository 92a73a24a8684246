#pragma once

#include <random>
#include <string>

namespace ge::test {

/// Changes one field of a Protocol Buffers message, at any depth, and corrects the lengths around
/// it. Changing bytes alone nearly always breaks a length, and so tests only the first checks.
std::string mutate_field(std::string message, std::mt19937& random);

/// Changes, removes or repeats a few bytes.
std::string mutate_bytes(std::string bytes, std::mt19937& random);

}  // namespace ge::test
