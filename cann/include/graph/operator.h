#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include "graph/ascend_string.h"
#include "graph/ge_error_codes.h"
#include "graph/tensor.h"
#include "graph/types.h"
#include "segbin_cann/export.h"

namespace ge {
namespace detail {

struct Access;
struct Node;

using Attribute =
    std::variant<bool, std::int64_t, float, std::string, Tensor, std::vector<std::int64_t>>;

/// The alternative of `Attribute` that holds a value given as `T`.
template <typename T>
using Stored = std::conditional_t<
    std::is_convertible_v<T, Text>, std::string,
    std::conditional_t<
        std::is_floating_point_v<T>, float,
        std::conditional_t<(std::is_integral_v<T> && !std::is_same_v<T, bool>) || std::is_enum_v<T>,
                           std::int64_t, T>>>;

}  // namespace detail

/// A node of a graph. Copies refer to the same node, and connected nodes keep each other alive.
///
/// The calls that chain cannot return a status. A mistake in one, such as naming an input that does
/// not exist, is reported when the graph is built.
class SEGBIN_CANN_API Operator {
 public:
  /// An empty operator, to be assigned to.
  Operator();
  /// An empty `name` is replaced by a unique one.
  Operator(const detail::Text& name, const detail::Text& type);

  // Without moves, no operator is ever left unusable.
  Operator(const Operator&) = default;
  Operator& operator=(const Operator&) = default;

  bool IsEmpty() const;
  std::string GetName() const;
  graphStatus GetName(AscendString& name) const;
  std::string GetOpType() const;
  graphStatus GetOpType(AscendString& type) const;
  std::size_t GetInputsSize() const;
  std::size_t GetOutputsSize() const;

  /// Connects an input to an output of `source`. Each is given by its position or its name.
  Operator& SetInput(std::uint32_t input, const Operator& source, std::uint32_t output = 0);
  Operator& SetInput(const detail::Text& input, const Operator& source, std::uint32_t output = 0);
  Operator& SetInput(const detail::Text& input, const Operator& source, const detail::Text& output);
  /// Makes `source` run first, without reading its output.
  Operator& AddControlInput(const Operator& source);

  /// Takes a bool, a number, a string, a `std::vector<int64_t>` or a `Tensor`, which is cloned.
  template <typename T>
  Operator& SetAttr(const detail::Text& name, const T& value) {
    if constexpr (std::is_convertible_v<T, detail::Text>) {
      return set_attribute(name.value, detail::Text(value).value);
    } else {
      return set_attribute(name.value, static_cast<detail::Stored<T>>(value));
    }
  }

  /// Fails unless the attribute exists and is of `value`'s kind.
  template <typename T>
  graphStatus GetAttr(const detail::Text& name, T& value) const {
    detail::Attribute attribute = detail::Stored<T>();
    const graphStatus status = get_attribute(name.value, attribute);
    if (status != GRAPH_SUCCESS) return status;
    if constexpr (std::is_same_v<T, AscendString>) {
      value = std::get<std::string>(attribute).c_str();
    } else {
      value = static_cast<T>(std::get<detail::Stored<T>>(attribute));
    }
    return status;
  }

  /// Declares what an input or the output holds. Inference takes precedence, except that a `Data`
  /// node must be fed the data type it declares.
  graphStatus UpdateInputDesc(const detail::Text& name, const TensorDesc& desc);
  graphStatus UpdateOutputDesc(const detail::Text& name, const TensorDesc& desc);

  /// What was declared, or else `TensorDesc()`.
  TensorDesc GetInputDescByName(const detail::Text& name) const;
  TensorDesc GetOutputDescByName(const detail::Text& name) const;
  TensorDesc GetInputDesc(std::uint32_t index) const;
  TensorDesc GetOutputDesc(std::uint32_t index) const;

 private:
  friend struct detail::Access;

  Operator& set_attribute(const std::string& name, const detail::Attribute& value);
  /// `value` comes in holding the alternative that is wanted.
  graphStatus get_attribute(const std::string& name, detail::Attribute& value) const;

  std::shared_ptr<detail::Node> node_;
};

}  // namespace ge
