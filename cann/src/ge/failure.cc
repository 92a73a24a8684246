#include "ge/failure.h"

#include <array>
#include <cstddef>
#include <initializer_list>
#include <new>

#include "ge/ge_api.h"

namespace ge {
namespace {

constexpr std::size_t kMaxQuotedLength = 300;

// A thread's own objects are destroyed before a program's static ones, whose destructors may still
// use a `Session`. So these have no destructor.
using Message = std::array<char, 4096>;
thread_local Message latest_error;
thread_local Message latest_warnings;

/// Allocates nothing, since the message may be that memory has run out.
void store(std::initializer_list<std::string_view> parts, Message& message) noexcept {
  constexpr std::string_view kCutMark = "...";
  const std::size_t most = message.size() - 1;
  std::size_t size = 0;
  for (const std::string_view part : parts) {
    size += part.copy(&message[size], most - size);
  }
  if (size == most) kCutMark.copy(&message[most - kCutMark.size()], kCutMark.size());
  message[size] = '\0';
}

}  // namespace

std::string GEGetErrorMsg() { return latest_error.data(); }

std::string GEGetWarningMsg() { return latest_warnings.data(); }

namespace detail {

std::string quote(std::string_view name) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text = "\"";
  for (const char character : name.substr(0, kMaxQuotedLength)) {
    const auto code = static_cast<unsigned char>(character);
    if (code < 0x20 || code == 0x7f) {
      text += {'\\', 'x', kDigits[code / 16], kDigits[code % 16]};
    } else {
      if (character == '"' || character == '\\') text += '\\';
      text += character;
    }
  }
  return text + (name.size() > kMaxQuotedLength ? "...\"" : "\"");
}

const char* explain(const std::exception& error) noexcept {
  return dynamic_cast<const std::bad_alloc*>(&error) ? "out of memory" : error.what();
}

void set_error(std::string_view entry_point, std::string_view reason) noexcept {
  store({entry_point, ": ", reason}, latest_error);
}

void set_warnings(const std::vector<std::string>& warnings) {
  std::string lines;
  for (const std::string& warning : warnings) lines += warning + '\n';
  store({lines}, latest_warnings);
}

}  // namespace detail
}  // namespace ge
