#include "segbin/error.h"

#include <charconv>
#include <utility>

#include "core/fail.h"

namespace segbin {
namespace {

std::string message_of(const Error::Fields& fields) {
  std::string message = fields.function.empty() ? "" : fields.function + ": ";
  message += fields.argument;
  if (fields.position && !fields.position->empty()) {
    const char* separator = "[";
    for (const std::int64_t index : *fields.position) {
      message += std::exchange(separator, ", ") + std::to_string(index);
    }
    message += ']';
  }
  return message + (fields.argument.empty() ? "" : " ") + fields.problem;
}

}  // namespace

Error::Error(ErrorCode code, Fields fields)
    : std::runtime_error(message_of(fields)),
      code_(code),
      fields_(std::make_shared<const Fields>(std::move(fields))) {}

std::string core::describe(double value) {
  char text[32];
  return {text, std::to_chars(text, text + sizeof text, value).ptr};
}

void core::throw_error(ErrorCode code, Where where, std::string problem) {
  Error::Fields fields{std::string(where.function), std::string(where.argument), std::nullopt,
                       std::move(problem)};
  if (where.position != nullptr) fields.position = *where.position;
  throw Error(code, std::move(fields));
}

}  // namespace segbin
