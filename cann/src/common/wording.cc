#include "common/wording.h"

#include <algorithm>
#include <cstddef>

namespace segbin::cann {
namespace {

std::string_view cann_name(std::string_view name, std::span<const Renaming> renamings) {
  const auto renaming = std::ranges::find(renamings, name, &Renaming::in_segbin);
  return renaming == renamings.end() ? name : renaming->in_cann;
}

/// A problem may mention a second argument, as in "must not overlap x".
std::string with_cann_names(std::string_view problem, std::span<const Renaming> renamings) {
  std::string text;
  while (!problem.empty()) {
    const std::size_t length = problem.find_first_not_of("abcdefghijklmnopqrstuvwxyz_");
    const std::string_view word = problem.substr(0, std::max<std::size_t>(length, 1));
    text += cann_name(word, renamings);
    problem.remove_prefix(word.size());
  }
  return text;
}

}  // namespace

Error reworded(const Error& error, std::span<const Renaming> renamings) {
  return {error.code(),
          Error::Fields{.function = {},
                        .argument = std::string(cann_name(error.argument(), renamings)),
                        .position = error.position(),
                        .problem = with_cann_names(error.fields().problem, renamings)}};
}

}  // namespace segbin::cann
