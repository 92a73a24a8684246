#include "common/wording.h"

#include <algorithm>
#include <cstddef>

namespace segbin::cann {
namespace {

/// The name that `text` starts with, or else its first character.
std::string_view first_token(std::string_view text) {
  const std::size_t length = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_");
  return text.substr(0, std::max<std::size_t>(length, 1));
}

}  // namespace

Error reworded(const Error& error, std::span<const Renaming> renamings) {
  constexpr std::string_view kAfterFunction = ": ";
  std::string_view rest = error.what();
  if (const std::size_t name = first_token(rest).size();
      rest.substr(name).starts_with(kAfterFunction)) {
    rest.remove_prefix(name + kAfterFunction.size());
  }
  std::string message;
  while (!rest.empty()) {
    const std::string_view token = first_token(rest);
    const auto renaming = std::ranges::find(renamings, token, &Renaming::in_segbin);
    message += renaming == renamings.end() ? token : renaming->in_cann;
    rest.remove_prefix(token.size());
  }
  return {error.code(), message};
}

}  // namespace segbin::cann
