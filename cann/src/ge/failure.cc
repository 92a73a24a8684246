#include "ge/failure.h"

#include <cstddef>
#include <new>

#include "ge/ge_api.h"

namespace ge {
namespace {

constexpr std::size_t kMaxQuotedLength = 300;

thread_local std::string latest_error;
thread_local std::string latest_warnings;

}  // namespace

std::string GEGetErrorMsg() { return latest_error; }

std::string GEGetWarningMsg() { return latest_warnings; }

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
  latest_error = concat(entry_point, ": ", reason);
}

void set_warnings(const std::vector<std::string>& warnings) {
  latest_warnings.clear();
  for (const std::string& warning : warnings) latest_warnings += warning + '\n';
}

}  // namespace detail
}  // namespace ge
