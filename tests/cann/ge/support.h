// What the tests of graph mode and of the TensorFlow reader share.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "ge/ge_api.h"

namespace ge::test {

using Dims = std::vector<std::int64_t>;
using Floats = std::vector<float>;
using Options = std::map<AscendString, AscendString>;

template <typename T>
Tensor tensor(DataType type, const std::vector<T>& values, const Dims& dims) {
  return {TensorDesc(Shape(dims), FORMAT_ND, type),
          reinterpret_cast<const std::uint8_t*>(values.data()), values.size() * sizeof(T)};
}

inline Tensor floats(const Floats& values, const Dims& dims) {
  return tensor(DT_FLOAT, values, dims);
}

inline Tensor ints(const std::vector<std::int32_t>& values, const Dims& dims) {
  return tensor(DT_INT32, values, dims);
}

inline Tensor longs(const std::vector<std::int64_t>& values, const Dims& dims) {
  return tensor(DT_INT64, values, dims);
}

inline std::vector<std::uint8_t> bytes_of(const Tensor& tensor) {
  return {tensor.GetData(), tensor.GetData() + tensor.GetSize()};
}

/// Compares types, shapes and bits.
inline void expect_same(const std::vector<Tensor>& actual, const std::vector<Tensor>& expected) {
  ASSERT_EQ(actual.size(), expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    SCOPED_TRACE("output " + std::to_string(i));
    const TensorDesc got = actual[i].GetTensorDesc(), wanted = expected[i].GetTensorDesc();
    EXPECT_EQ(got.GetDataType(), wanted.GetDataType());
    EXPECT_EQ(got.GetShape().GetDims(), wanted.GetShape().GetDims());
    EXPECT_EQ(bytes_of(actual[i]), bytes_of(expected[i]));
  }
}

/// Expects a failure whose message holds each of `parts`.
inline void expect_failure(Status status, const std::vector<std::string>& parts) {
  ASSERT_NE(status, SUCCESS) << "expected a failure about " << parts.back();
  for (const std::string& part : parts) EXPECT_THAT(GEGetErrorMsg(), testing::HasSubstr(part));
}

class SessionTest : public testing::Test {
 protected:
  SessionTest() { GEInitialize(Options()); }
  ~SessionTest() override { GEFinalize(); }

  /// Adds the graph under a new id, and runs it into `outputs_`.
  Status run(const Graph& graph, const std::vector<Tensor>& inputs = {}) {
    const Status status = session_.AddGraph(++id_, graph);
    return status == SUCCESS ? session_.RunGraph(id_, inputs, outputs_) : status;
  }

  void expect_outputs(const Graph& graph, const std::vector<Tensor>& inputs,
                      const std::vector<Tensor>& expected) {
    ASSERT_EQ(run(graph, inputs), SUCCESS) << GEGetErrorMsg();
    expect_same(outputs_, expected);
  }

  Session session_{Options()};
  std::uint32_t id_ = 0;
  std::vector<Tensor> outputs_;
};

}  // namespace ge::test
