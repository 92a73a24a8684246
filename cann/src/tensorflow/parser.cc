#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <system_error>
#include <vector>

#include "ge/failure.h"
#include "ge/node.h"
#include "parser/tensorflow_parser.h"
#include "tensorflow/graph_def.h"
#include "tensorflow/import.h"
#include "tensorflow/wire.h"

namespace ge {
namespace detail::tensorflow {
namespace {

/// Protocol Buffers' own limit.
constexpr std::uintmax_t kMaxFileBytes = (std::uintmax_t{1} << 31) - 1;
constexpr std::size_t kBlockBytes = std::size_t{1} << 16;

void require_within_limit(std::uintmax_t bytes) {
  if (bytes > kMaxFileBytes) fail("it is 2 GiB or larger, which no GraphDef is");
}

/// Throws for most foreign files, however large, from their first bytes.
void require_message_start(std::string_view start) {
  try {
    for (Reader field = fields_of(start); field.next();) field.skip();
  } catch (const protozero::end_of_buffer_exception&) {
    // The last field goes on in the part that has not been read.
  }
}

/// Reads by blocks, so that a pipe works too.
std::string read_file(const char* path) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path, "rbe"));
  if (!file) fail("cannot open it: ", std::generic_category().message(errno));
  std::error_code size_unknown;
  const std::uintmax_t size = std::filesystem::file_size(path, size_unknown);
  if (!size_unknown) require_within_limit(size);

  std::string bytes;
  std::vector<char> block(kBlockBytes);
  while (const std::size_t count = std::fread(block.data(), 1, block.size(), file.get())) {
    if (bytes.empty()) {
      require_message_start({block.data(), count});
      if (!size_unknown) bytes.reserve(size);
    }
    require_within_limit(bytes.size() + count);
    bytes.append(block.data(), count);
  }
  if (std::ferror(file.get())) fail("cannot read it: ", std::generic_category().message(errno));
  return bytes;
}

Graph parse(const char* path, std::vector<std::string>& warnings) {
  try {
    const std::string bytes = read_file(path);
    const GraphDef definition = read_graph_def(bytes);
    if (!definition.producer) {
      // A file that is cut between two nodes is a valid message, and graphs that a tool has
      // rewritten often lack the field too, so this cannot be an error.
      warnings.push_back(quote(path) +
                         " lacks the versions field that TensorFlow writes after the last node;"
                         " check that it is complete");
    }
    return import_graph(definition);
  } catch (const protozero::exception&) {
    fail(quote(path), ": it is truncated, damaged or not a binary GraphDef",
         " (the text format and SavedModel are not read)");
  } catch (const std::exception& error) {
    fail(quote(path), ": ", explain(error));
  }
}

}  // namespace
}  // namespace detail::tensorflow

graphStatus aclgrphParseTensorFlow(const char* model_file, Graph& graph) {
  return aclgrphParseTensorFlow(model_file, {}, graph);
}

graphStatus aclgrphParseTensorFlow(const char* model_file,
                                   const std::map<AscendString, AscendString>& parser_params,
                                   Graph& graph) {
  using detail::Access;
  return detail::guard("aclgrphParseTensorFlow", [&] {
    detail::set_warnings({});
    if (!model_file) detail::fail("model_file is null");
    std::vector<std::string> warnings;
    warnings.reserve(parser_params.size());
    for (const auto& [key, value] : parser_params) {
      warnings.push_back("the parameter " + detail::quote(key.GetString()) + " has no effect");
    }
    const Graph parsed = detail::tensorflow::parse(model_file, warnings);
    detail::set_warnings(warnings);
    Access::state(parsed).name = graph.GetName();
    Access::state(graph) = std::move(Access::state(parsed));
  });
}

}  // namespace ge
