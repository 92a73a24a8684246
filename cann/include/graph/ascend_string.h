#pragma once

#include <cstddef>
#include <string>
#include <utility>

namespace ge {

/// A string that owns its characters. A null pointer gives the empty string.
class AscendString {
 public:
  AscendString() = default;
  AscendString(const char* text) : text_(text ? text : "") {}

  const char* GetString() const { return text_.c_str(); }
  std::size_t GetLength() const { return text_.size(); }

  bool operator==(const AscendString& other) const { return text_ == other.text_; }
  bool operator!=(const AscendString& other) const { return text_ != other.text_; }
  bool operator<(const AscendString& other) const { return text_ < other.text_; }
  bool operator>(const AscendString& other) const { return text_ > other.text_; }
  bool operator<=(const AscendString& other) const { return text_ <= other.text_; }
  bool operator>=(const AscendString& other) const { return text_ >= other.text_; }

 private:
  std::string text_;
};

namespace detail {

/// A parameter that takes any of the three string types which CANN has an overload for.
struct Text {
  Text(const char* text) : value(text ? text : "") {}
  Text(std::string text) : value(std::move(text)) {}
  Text(const AscendString& text) : value(text.GetString()) {}

  std::string value;
};

}  // namespace detail
}  // namespace ge
