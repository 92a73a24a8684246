#include "reducers/table.h"

namespace segbin::reducers {

// Not in the header, where every file would pay for instantiating every reducer.
const Fields& fields_at(std::size_t index) {
  static constexpr auto kAll = tabulate<Fields>([]<Reduce kReduce, typename T, bool kHasGaps>() {
    return std::apply(
        [](auto... field) {
          return Fields{sizeof...(field), {dtype_of<decltype(field)>()...}};
        },
        In<kReduce, T, kHasGaps>::init());
  });
  return kAll[index];
}

}  // namespace segbin::reducers
