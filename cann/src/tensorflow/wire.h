// Checked access to Protocol Buffers fields. protozero only asserts that a field has the wire type
// which its caller expects, and that does not hold for a damaged file.
#pragma once

#include <cstdint>
#include <protozero/exception.hpp>
#include <protozero/pbf_reader.hpp>
#include <string_view>

namespace ge::detail::tensorflow {

using Reader = protozero::pbf_reader;
using Tag = protozero::pbf_tag_type;
using WireType = protozero::pbf_wire_type;

inline Reader fields_of(std::string_view message) { return {message.data(), message.size()}; }

inline void require_wire_type(const Reader& field, WireType type) {
  if (!field.has_wire_type(type)) throw protozero::unknown_pbf_wire_type_exception();
}

/// Reads a string or a nested message.
inline std::string_view read_bytes(Reader& field) {
  require_wire_type(field, WireType::length_delimited);
  const protozero::data_view bytes = field.get_view();
  return {bytes.data(), bytes.size()};
}

/// A string or message field, which is empty if absent. If it is repeated, the last one counts.
inline std::string_view bytes_field(std::string_view message, Tag tag) {
  std::string_view bytes;
  for (Reader field = fields_of(message); field.next(tag);) bytes = read_bytes(field);
  return bytes;
}

/// An integer, enum or bool field, which is 0 if absent.
inline std::int64_t integer_field(std::string_view message, Tag tag) {
  std::int64_t value = 0;
  for (Reader field = fields_of(message); field.next(tag);) {
    require_wire_type(field, WireType::varint);
    value = field.get_int64();
  }
  return value;
}

}  // namespace ge::detail::tensorflow
