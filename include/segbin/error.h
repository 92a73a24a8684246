#pragma once

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include "segbin/dims.h"
#include "segbin/export.h"

namespace segbin {

/// The kind of fault that an `Error` reports.
enum class ErrorCode {
  kInvalidDType,       ///< An argument has a dtype that the operator does not take.
  kInvalidShape,       ///< A rank or a size is wrong, or two shapes disagree.
  kInvalidValue,       ///< An option is wrong, data is null, or `out` overlaps something.
  kIdOutOfRange,       ///< An id names no segment or bin.
  kCountOverflow,      ///< A count does not fit the integer result.
  kOutOfMemory,        ///< The result or the scratch memory cannot be allocated or indexed.
  kWorkspaceTooSmall,  ///< `Context::workspace` is smaller than `Plan::scratch_bytes`.
  kInvalidDevice,      ///< Arrays are on different devices, or on one where the call cannot run.
  kDeviceFailure,      ///< CUDA reported an error, perhaps from earlier work on the same GPU.
};

/// What every segbin function throws. A call that throws leaves `out` as it was, unless the
/// code is `kDeviceFailure`.
class SEGBIN_API Error : public std::runtime_error {
 public:
  /// The parts of the message, which reads "function: argument[position] problem".
  struct Fields {
    /// The name of the function that failed.
    std::string function;
    /// The name of the argument at fault, or empty if no single argument is.
    std::string argument;
    /// The index of the element at fault, if there is one.
    std::optional<Dims> position;
    /// What is wrong, such as "must not be negative, got -1".
    std::string problem;
  };

  /// An error whose message is made from `fields`.
  Error(ErrorCode code, Fields fields);

  /// An error with a plain message, which becomes `Fields::problem`.
  Error(ErrorCode code, const std::string& message) : Error(code, Fields{{}, {}, {}, message}) {}

  ErrorCode code() const noexcept { return code_; }
  /// The parts of the message. `function`, `argument` and `position` each return one of them.
  const Fields& fields() const noexcept { return *fields_; }
  const std::string& function() const noexcept { return fields_->function; }
  const std::string& argument() const noexcept { return fields_->argument; }
  const std::optional<Dims>& position() const noexcept { return fields_->position; }

 private:
  ErrorCode code_;
  std::shared_ptr<const Fields> fields_;  // Shared, as copying an exception must not throw.
};

}  // namespace segbin
