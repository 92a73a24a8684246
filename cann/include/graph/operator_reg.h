#pragma once

// The macros that give the classes in `ge::op` their members. They are not for use outside these
// headers: new operator types cannot be registered.

#include <cstdint>
#include <string>

#include "graph/graph.h"
#include "graph/operator.h"
#include "graph/operator_factory.h"
#include "graph/tensor.h"
#include "graph/types.h"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types.

#define SEGBIN_GE_CONSTRUCTORS(Class) \
  Class() : Operator("", #Class) {}   \
  explicit Class(const detail::Text& name) : Operator(name, #Class) {}

#define SEGBIN_GE_INPUT(Class, port)                                                      \
  static std::string name_in_##port() { return #port; }                                   \
  Class& set_input_##port(const Operator& source, std::uint32_t output = 0) {             \
    SetInput(#port, source, output);                                                      \
    return *this;                                                                         \
  }                                                                                       \
  Class& set_input_##port(const Operator& source, const detail::Text& output) {           \
    SetInput(#port, source, output);                                                      \
    return *this;                                                                         \
  }                                                                                       \
  Class& set_input_##port##_by_name(const Operator& source, const detail::Text& output) { \
    return set_input_##port(source, output);                                              \
  }                                                                                       \
  TensorDesc get_input_desc_##port() const { return GetInputDescByName(#port); }          \
  graphStatus update_input_desc_##port(const TensorDesc& desc) {                          \
    return UpdateInputDesc(#port, desc);                                                  \
  }

#define SEGBIN_GE_OUTPUT(port)                                                     \
  static std::string name_out_##port() { return #port; }                           \
  TensorDesc get_output_desc_##port() const { return GetOutputDescByName(#port); } \
  graphStatus update_output_desc_##port(const TensorDesc& desc) {                  \
    return UpdateOutputDesc(#port, desc);                                          \
  }

#define SEGBIN_GE_ATTRIBUTE(Class, Type, attribute)                                          \
  static std::string name_attr_##attribute() { return #attribute; }                          \
  Class& set_attr_##attribute(const Type& given) {                                           \
    SetAttr(#attribute, given);                                                              \
    return *this;                                                                            \
  }                                                                                          \
  graphStatus get_attr_##attribute(Type& found) const { return GetAttr(#attribute, found); } \
  Type get_attr_##attribute() const {                                                        \
    Type found{};                                                                            \
    get_attr_##attribute(found);                                                             \
    return found;                                                                            \
  }

// NOLINTEND(bugprone-macro-parentheses)
