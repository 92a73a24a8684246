#include "segbin/error.h"

#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <type_traits>
#include <vector>

#include "segbin/segbin.h"
#include "support/checks.h"

namespace segbin::test {
namespace {

static_assert(std::is_nothrow_copy_constructible_v<Error>);

/// The function, the argument and the position of what `action` throws.
std::string fields_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    EXPECT_STREQ(Error(error.code(), error.fields()).what(), error.what());
    return error.function() + "|" + error.argument() + "|" +
           (error.position() ? to_string(*error.position()) : "");
  }
  return "nothing";
}

TEST(Error, MakesItsMessageFromItsFields) {
  EXPECT_STREQ(Error(kIdOutOfRange, {"f", "x", Dims{4}, "is bad"}).what(), "f: x[4] is bad");
  EXPECT_STREQ(Error(kInvalidShape, {"f", "x", std::nullopt, "is bad"}).what(), "f: x is bad");
  EXPECT_STREQ(Error(kOutOfMemory, {"f", "", std::nullopt, "failed"}).what(), "f: failed");
  EXPECT_STREQ(Error(kOutOfMemory, "failed").what(), "failed");
}

TEST(Error, GivesThePositionOfABadId) {
  const std::vector<int> ids{0, 1, 0, 1, 7, 0};
  const std::vector<float> data(6);
  const TensorView matrix(ids, {2, 3});
  EXPECT_EQ(fields_of([&] { segment_sum(data, ids, 2); }), "segment_sum|segment_ids|(4,)");
  EXPECT_EQ(fields_of([&] { segment_max(matrix, matrix, 2); }), "segment_max|segment_ids|(1, 1)");
  EXPECT_EQ(fields_of([&] { bincount(matrix, {.length = 2}); }), "bincount|x|(1, 1)");
  EXPECT_EQ(fields_of([&] { bincount(matrix, {.length = 2, .axis = 0}); }), "bincount|x|(1, 1)");
  EXPECT_EQ(fields_of([&] { confusion_matrix(ids, ids, 2); }), "confusion_matrix|target|(4,)");
  EXPECT_EQ(fields_of([&] { Segments(matrix, 2).counts(); }), "Segments|segment_ids|(1, 1)");
  EXPECT_EQ(fields_of([&] { Graph(matrix, 2).num_edges(); }), "Graph|edge_index[1]|(1,)");
}

TEST(Error, NamesTheArgumentAtFault) {
  const std::vector<int> ids{0, 1};
  const std::vector<float> data(2);
  std::vector<float> out(3);
  EXPECT_EQ(fields_of([&] { segment_sum(data, data, 2); }), "segment_sum|segment_ids|");
  EXPECT_EQ(fields_of([&] { segment_sum(data, ids, -1); }), "segment_sum|num_segments|");
  EXPECT_EQ(fields_of([&] { segment_mean(data, ids, 2, {.out = out}); }), "segment_mean|out|");
  EXPECT_EQ(fields_of([&] { segment_reduce(data, ids, 2, {.axis = 1}); }), "segment_reduce|axis|");
  EXPECT_EQ(fields_of([&] { exp_segsum(ids); }), "exp_segsum|x|");
}

}  // namespace
}  // namespace segbin::test
