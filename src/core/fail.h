// Throwing segbin::Error with a message made of parts.
#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <utility>

#include "core/arithmetic.h"
#include "segbin/device.h"
#include "segbin/dims.h"
#include "segbin/dtype.h"
#include "segbin/error.h"

namespace segbin::core {

inline std::string describe(std::string_view text) { return std::string(text); }
inline std::string describe(DType dtype) { return std::string(name_of(dtype)); }
inline std::string describe(Device device) { return to_string(device); }
inline std::string describe(const Dims& dims) { return to_string(dims); }

template <std::integral T>
std::string describe(T value) {
  return std::to_string(value);
}

/// For a value that fits int64 or uint64.
inline std::string describe(Int128 value) {
  return value < 0 ? std::to_string(static_cast<std::int64_t>(value))
                   : std::to_string(static_cast<std::uint64_t>(value));
}

/// The shortest text that reads back as `value`.
std::string describe(double value);

inline std::string describe(const std::string& text) { return text; }
inline std::string describe(const char* text) { return text; }

/// What an error is about: a function, and perhaps one of its arguments or an element of that.
struct Where {
  Where(const char* name) : function(name) {}
  Where(std::string_view name, std::string_view argument_name = {}, const Dims* index = nullptr)
      : function(name), argument(argument_name), position(index) {}

  std::string_view function;
  std::string_view argument;
  const Dims* position = nullptr;
};

[[noreturn]] void throw_error(ErrorCode code, Where where, std::string problem);

/// Throws "function: argument[position] parts". Kept out of line so that passing a check costs one
/// branch.
template <typename... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorCode code, Where where,
                                                 const Parts&... parts) {
  std::string problem;
  ((problem += describe(parts)), ...);
  throw_error(code, where, std::move(problem));
}

}  // namespace segbin::core
