// The parts of TensorFlow's GraphDef message that a frozen graph needs. Every view points into the
// file's bytes. Malformed bytes throw `protozero::exception`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace ge::detail::tensorflow {

inline constexpr std::size_t kMaxNodes = 1'000'000;

struct NodeDef {
  std::string_view name;
  std::string_view op;
  std::vector<std::string_view> inputs;

  // The attributes that are read. All others, such as `T`, follow from the inputs.
  std::int64_t dtype = 0;
  bool binary_output = false;
  /// A TensorShapeProto.
  std::optional<std::string_view> shape;
  /// A TensorProto.
  std::string_view value;
};

struct GraphDef {
  std::vector<NodeDef> nodes;
  /// The version of the format, if the file states one.
  std::optional<std::int64_t> producer;
};

GraphDef read_graph_def(std::string_view message);

}  // namespace ge::detail::tensorflow
