#pragma once

#include <map>

#include "graph/ascend_string.h"
#include "graph/ge_error_codes.h"
#include "graph/graph.h"
#include "segbin_cann/export.h"

namespace ge {

/// Replaces the contents of `graph` by the frozen, binary GraphDef in the file `model_file`. The
/// Placeholders become the inputs, and the nodes whose output nothing reads the outputs, both in
/// file order. On failure `graph` is left as it was, and `GEGetErrorMsg` gives the reason.
SEGBIN_CANN_API graphStatus aclgrphParseTensorFlow(const char* model_file, Graph& graph);

/// The same. No parameter has an effect, and `GEGetWarningMsg` says so for each.
SEGBIN_CANN_API graphStatus
aclgrphParseTensorFlow(const char* model_file,
                       const std::map<AscendString, AscendString>& parser_params, Graph& graph);

}  // namespace ge
