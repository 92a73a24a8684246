// Wording that the messages of the two-phase operators and of graph mode share.
#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

#include "segbin/error.h"

namespace segbin::cann {

/// "a, b or c".
template <typename T, typename Spell>
std::string one_of(std::initializer_list<T> choices, const Spell& spell) {
  std::string text;
  for (const T& choice : choices) {
    if (!text.empty()) text += &choice == choices.end() - 1 ? " or " : ", ";
    text += spell(choice);
  }
  return text;
}

/// An argument that CANN names otherwise than segbin does.
struct Renaming {
  std::string_view in_segbin;
  std::string_view in_cann;
};

/// The error with CANN's names for the arguments, and without the name of segbin's function.
Error reworded(const Error& error, std::span<const Renaming> renamings);

/// Runs `call`, which calls one of segbin's operators, and rewords its error.
template <typename Call>
auto in_cann_terms(std::span<const Renaming> renamings, const Call& call) {
  try {
    return call();
  } catch (const Error& error) {
    throw reworded(error, renamings);
  }
}

}  // namespace segbin::cann
