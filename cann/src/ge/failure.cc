#include "ge/failure.h"

#include <array>
#include <cstddef>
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

void store(std::string text, Message& message) {
  constexpr std::string_view kCutMark = "...";
  if (text.size() >= message.size()) {
    text.replace(message.size() - 1 - kCutMark.size(), std::string::npos, kCutMark);
  }
  message[text.copy(message.data(), text.size())] = '\0';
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

std::string explain(const std::exception& error) {
  return dynamic_cast<const std::bad_alloc*>(&error) ? "out of memory" : error.what();
}

void set_error(std::string_view entry_point, std::string_view reason) {
  store(concat(entry_point, ": ", reason), latest_error);
}

void set_warnings(const std::vector<std::string>& warnings) {
  std::string lines;
  for (const std::string& warning : warnings) lines += warning + '\n';
  store(lines, latest_warnings);
}

}  // namespace detail
}  // namespace ge
