#include "ge/evaluate.h"

#include <algorithm>
#include <unordered_set>

#include "common/product_rules.h"
#include "common/wording.h"
#include "ge/failure.h"

namespace ge::detail {
namespace {

enum class Mode { kInfer, kCompute };

using Step = Program::Step;

/// What a `Data` node is fed.
Value fed_value(const Step& step, std::size_t feed, const std::vector<Tensor>& inputs, Mode mode) {
  if (feed >= inputs.size()) {
    if (mode == Mode::kInfer && inputs.empty() && step.declared) {
      return describe(*step.declared, "what it declares");
    }
    fail("it takes input ", feed, ", but ", inputs.size(), " tensor(s) were given");
  }
  const Tensor& tensor = inputs[feed];
  const std::string what = "input " + std::to_string(feed);
  Value value = mode == Mode::kInfer && tensor.GetSize() == 0
                    ? describe(tensor.GetTensorDesc(), what)
                    : refer_to(tensor, what);
  if (step.declared && step.declared->GetDataType() != DT_UNDEFINED) {
    require_type(value, {step.declared->GetDataType()}, what);
  }
  value.origin = Origin::kFed;
  return value;
}

Value result_of(const OperatorType& type, const OperatorCall& call, Mode mode) {
  return segbin::cann::in_cann_terms(type.renamings, [&] {
    Value result = type.infer(call);
    if (mode == Mode::kCompute && type.compute) {
      result.elements = adopt(type.compute(call), result.type, result.shape.value());
    }
    return result;
  });
}

/// Evaluates the steps in order, and returns the values of the outputs.
std::vector<Value> evaluate(const Program& program, const std::vector<Tensor>& inputs, Mode mode) {
  segbin::cann::require_known_product();
  if (inputs.size() > program.feeds.size()) {
    fail(inputs.size(), " tensor(s) were given, but the graph has ", program.feeds.size(),
         " Data node(s)");
  }
  std::vector<Value> values(program.steps.size());
  for (std::size_t position = 0; position < values.size(); ++position) {
    const Step& step = program.steps[position];
    values[position] = at_node(step.name, step.type->name, [&] {
      std::vector<Value> arguments;
      if (step.feed) arguments.push_back(fed_value(step, *step.feed, inputs, mode));
      for (const std::size_t input : step.inputs) arguments.push_back(values[input]);
      return result_of(*step.type, {arguments, step.attributes}, mode);
    });
    for (const std::size_t input : step.inputs) {
      if (program.steps[input].last_use == position) values[input].elements.reset();
    }
  }
  std::vector<Value> outputs;
  outputs.reserve(program.outputs.size());
  for (const std::size_t position : program.outputs) outputs.push_back(values[position]);
  return outputs;
}

/// Unlike `Tensor::Clone`, throws if there is no memory.
Tensor copy_of(const Tensor& tensor) {
  const segbin::Tensor bytes(segbin::DType::kUInt8, {tensor.GetSize()});
  std::copy_n(tensor.GetData(), tensor.GetSize(), static_cast<std::uint8_t*>(bytes.data()));
  const TensorDesc desc = tensor.GetTensorDesc();
  return adopt(bytes, desc.GetDataType(), desc.GetShape().GetDims());
}

}  // namespace

void check(const Program& program, const std::vector<Tensor>& inputs) {
  evaluate(program, inputs, Mode::kInfer);
}

std::vector<Tensor> run(const Program& program, const std::vector<Tensor>& inputs) {
  std::unordered_set<const void*> returned;
  std::vector<Tensor> outputs;
  for (const Value& value : evaluate(program, inputs, Mode::kCompute)) {
    const bool unshared =
        value.origin == Origin::kComputed && returned.insert(data_of(value)).second;
    outputs.push_back(unshared ? value.elements.value() : copy_of(value.elements.value()));
  }
  return outputs;
}

}  // namespace ge::detail
