#pragma once

#include <vector>

#include "ge/program.h"
#include "graph/tensor.h"

namespace ge::detail {

/// Infers and checks every type and shape that can be known without computing. The tensors need no
/// data; if there are none, what the `Data` nodes declare is used.
void check(const Program& program, const std::vector<Tensor>& inputs);

/// The outputs, which share memory with neither the inputs, the program nor each other.
std::vector<Tensor> run(const Program& program, const std::vector<Tensor>& inputs);

}  // namespace ge::detail
