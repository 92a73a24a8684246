#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "ge/ge_api_error_codes.h"
#include "ge/ge_api_types.h"
#include "graph/graph.h"
#include "graph/tensor.h"
#include "segbin_cann/export.h"

namespace ge {

/// Must precede the use of a `Session`. Repeated calls are harmless. Here and below, options are
/// accepted and ignored.
SEGBIN_CANN_API Status GEInitialize(const std::map<AscendString, AscendString>& options);
SEGBIN_CANN_API Status GEInitialize(const std::map<std::string, std::string>& options);
SEGBIN_CANN_API Status GEFinalize();

/// The reason for this thread's latest failure, or "" if there has been none. This text and
/// that of the warnings are cut to under 4 KiB, and then end in "...".
SEGBIN_CANN_API std::string GEGetErrorMsg();
inline AscendString GEGetErrorMsgV2() { return GEGetErrorMsg().c_str(); }

/// The warnings from this thread's latest `aclgrphParseTensorFlow`, one a line.
SEGBIN_CANN_API std::string GEGetWarningMsg();
inline AscendString GEGetWarningMsgV2() { return GEGetWarningMsg().c_str(); }

/// Holds graphs by id and runs them. Any of its calls may be made from several threads at once.
class SEGBIN_CANN_API Session {
 public:
  explicit Session(const std::map<AscendString, AscendString>& options);
  explicit Session(const std::map<std::string, std::string>& options);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  /// Takes the graph as it is now; later changes to it or its operators have no effect. Fails if
  /// `id` is in use. A fault in the graph is reported by `BuildGraph` and `RunGraph`.
  Status AddGraph(std::uint32_t id, const Graph& graph);
  Status AddGraph(std::uint32_t id, const Graph& graph,
                  const std::map<AscendString, AscendString>& options);
  Status AddGraph(std::uint32_t id, const Graph& graph,
                  const std::map<std::string, std::string>& options);
  Status AddGraphWithCopy(std::uint32_t id, const Graph& graph,
                          const std::map<AscendString, AscendString>& options = {});
  Status RemoveGraph(std::uint32_t id);

  /// Checks the graph and infers its shapes and data types, without running it. The tensors need no
  /// data; with no tensors, what the `Data` nodes declare is used. Calling this is optional.
  Status BuildGraph(std::uint32_t id, const std::vector<Tensor>& inputs);

  /// Replaces `outputs` by new tensors, or leaves it as it was on failure. Shapes may change from
  /// one run to the next.
  Status RunGraph(std::uint32_t id, const std::vector<Tensor>& inputs,
                  std::vector<Tensor>& outputs);

 private:
  class Graphs;

  std::unique_ptr<Graphs> graphs_;
};

}  // namespace ge
