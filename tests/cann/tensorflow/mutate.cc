#include "tensorflow/mutate.h"

#include <cstdint>
#include <iterator>
#include <limits>
#include <numeric>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <utility>
#include <vector>

namespace ge::test {
namespace {

/// Small, or too large to allocate: a size between the two would only be slow.
std::int64_t edge_value(std::mt19937& random) {
  using Limits = std::numeric_limits<std::int64_t>;
  constexpr std::int64_t kLarge[] = {1LL << 40, 1LL << 61, 1LL << 62, Limits::max(), Limits::min()};
  if (random() % 4 == 0) return kLarge[random() % std::size(kLarge)];
  return static_cast<std::int64_t>(random() % 27) - 3;
}

/// Each field with its key; none if the bytes are not a message.
std::vector<std::string> split(const std::string& message) {
  std::vector<std::string> fields;
  try {
    protozero::pbf_reader reader(message);
    for (const char* start = message.data(); reader.next(); start = reader.data().data()) {
      reader.skip();
      fields.emplace_back(start, reader.data().data());
    }
  } catch (const protozero::exception&) {
    fields.clear();
  }
  return fields;
}

std::string mutate_value(const std::string& field, std::mt19937& random) {
  protozero::pbf_reader reader(field);
  reader.next();
  const protozero::pbf_tag_type tag = reader.tag();
  std::string result;
  if (reader.has_wire_type(protozero::pbf_wire_type::varint)) {
    protozero::pbf_writer(result).add_int64(tag, edge_value(random));
  } else if (reader.has_wire_type(protozero::pbf_wire_type::length_delimited)) {
    protozero::pbf_writer(result).add_string(tag, mutate_field(reader.get_string(), random));
  } else {
    result = mutate_bytes(field, random);
  }
  return result;
}

}  // namespace

std::string mutate_field(std::string message, std::mt19937& random) {
  std::vector<std::string> fields = split(message);
  if (fields.empty()) return mutate_bytes(std::move(message), random);
  std::string& field = fields[random() % fields.size()];
  std::string& other = fields[random() % fields.size()];
  switch (random() % 16) {
    case 0:
      field.clear();
      break;
    case 1:
      field += other;
      break;
    case 2:
      std::swap(field, other);
      break;
    default:
      field = mutate_value(field, random);
  }
  return std::accumulate(fields.begin(), fields.end(), std::string());
}

std::string mutate_bytes(std::string bytes, std::mt19937& random) {
  if (bytes.empty()) return {'\x08', static_cast<char>(random() % 4)};  // Field 1, an integer.
  const std::size_t at = random() % bytes.size();
  const std::size_t other = random() % bytes.size();
  switch (random() % 4) {
    case 0:
      return bytes.erase(at, 1 + random() % 8);
    case 1:
      return bytes.insert(at, bytes.substr(other, 8));
    case 2:
      bytes[at] = bytes[other];
      return bytes;
    default:
      bytes[at] = static_cast<char>(bytes[at] ^ (1 << random() % 8));
      return bytes;
  }
}

}  // namespace ge::test
