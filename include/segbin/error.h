#pragma once

#include <stdexcept>
#include <string>

#include "segbin/export.h"

namespace segbin {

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
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace segbin
