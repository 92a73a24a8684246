#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "graph/ascend_string.h"
#include "graph/ge_error_codes.h"
#include "graph/types.h"
#include "segbin_cann/export.h"

namespace ge {

/// The sizes of a tensor's axes. A scalar has none.
class SEGBIN_CANN_API Shape {
 public:
  Shape() = default;
  explicit Shape(std::vector<std::int64_t> dims) : dims_(std::move(dims)) {}
  explicit Shape(std::initializer_list<std::int64_t> dims) : dims_(dims) {}

  std::vector<std::int64_t> GetDims() const { return dims_; }
  std::size_t GetDimNum() const { return dims_.size(); }
  /// 0 if there is no such axis.
  std::int64_t GetDim(std::size_t axis) const { return axis < dims_.size() ? dims_[axis] : 0; }
  graphStatus SetDim(std::size_t axis, std::int64_t size);

  /// The number of elements: 1 for a scalar, and -1 if a size is unknown or the product overflows.
  std::int64_t GetShapeSize() const;

 private:
  std::vector<std::int64_t> dims_;
};

/// Describes a tensor. Operators read the shape, the format and the data type; the other
/// properties are only kept for the caller.
class TensorDesc {
 public:
  TensorDesc() = default;
  explicit TensorDesc(const Shape& shape, Format format = FORMAT_ND, DataType data_type = DT_FLOAT)
      : shape_(shape),
        origin_shape_(shape),
        format_(format),
        origin_format_(format),
        data_type_(data_type) {}

  Shape GetShape() const { return shape_; }
  void SetShape(const Shape& shape) { shape_ = shape; }
  Format GetFormat() const { return format_; }
  void SetFormat(Format format) { format_ = format; }
  DataType GetDataType() const { return data_type_; }
  void SetDataType(DataType data_type) { data_type_ = data_type; }

  Shape GetOriginShape() const { return origin_shape_; }
  void SetOriginShape(const Shape& shape) { origin_shape_ = shape; }
  Format GetOriginFormat() const { return origin_format_; }
  void SetOriginFormat(Format format) { origin_format_ = format; }
  Placement GetPlacement() const { return placement_; }
  void SetPlacement(Placement placement) { placement_ = placement; }
  std::int64_t GetRealDimCnt() const { return real_dim_count_; }
  void SetRealDimCnt(std::int64_t count) { real_dim_count_ = count; }
  std::int64_t GetSize() const { return size_; }
  void SetSize(std::int64_t bytes) { size_ = bytes; }
  std::string GetName() const { return name_; }
  void SetName(const detail::Text& name) { name_ = name.value; }

 private:
  Shape shape_;
  Shape origin_shape_;
  Format format_ = FORMAT_ND;
  Format origin_format_ = FORMAT_ND;
  DataType data_type_ = DT_FLOAT;
  Placement placement_ = kPlacementHost;
  std::int64_t real_dim_count_ = 0;
  std::int64_t size_ = 0;
  std::string name_;
};

/// A description and the row-major bytes that it describes. Copies refer to the same tensor.
class SEGBIN_CANN_API Tensor {
 public:
  using DeleteFunc = std::function<void(std::uint8_t*)>;

  Tensor();
  explicit Tensor(const TensorDesc& desc);
  /// Copies `data`, as `SetData` does.
  Tensor(const TensorDesc& desc, const std::uint8_t* data, std::size_t size);
  Tensor(const TensorDesc& desc, const std::vector<std::uint8_t>& data);

  // Without moves, no tensor is ever left unusable.
  Tensor(const Tensor&) = default;
  Tensor& operator=(const Tensor&) = default;

  TensorDesc GetTensorDesc() const;
  graphStatus SetTensorDesc(const TensorDesc& desc);

  const std::uint8_t* GetData() const;
  std::uint8_t* GetData();
  /// In bytes.
  std::size_t GetSize() const;

  /// Copies `size` bytes. A failure leaves the tensor as it was.
  graphStatus SetData(const std::uint8_t* data, std::size_t size);
  graphStatus SetData(const std::vector<std::uint8_t>& data);
  /// Uses `data` in place, and calls `deleter` when it is no longer needed.
  graphStatus SetData(std::uint8_t* data, std::size_t size, const DeleteFunc& deleter);

  /// A tensor that shares nothing with this one.
  Tensor Clone() const;

 private:
  struct State;

  std::shared_ptr<State> state_;
};

}  // namespace ge
