#include "cpu/segment_sum/grouped.h"

#include <cstring>

#include "cpu/groups/tiling.h"

namespace segbin::cpu {

void sum_groups(const Groups& groups, const RowAdder& adder, const core::MutableElements& result,
                bool accumulate, core::Threads threads) {
  const DType dtype = adder.sum_dtype();
  for_each_tile(groups, {adder.width(), size_of(dtype)}, threads, [&](const Tile& tile) {
    TileBuffer table;
    const core::Range cells = tile.cells(adder.width());
    if (accumulate) {
      if (groups.entries_of(tile.groups).size == 0) return;
      result.read(cells, dtype, table.bytes);
    } else {
      std::memset(table.bytes, 0, cells.size * size_of(dtype));
    }
    adder.gather(groups, tile.groups, tile.columns, table.bytes);
    result.write(cells, dtype, table.bytes);
  });
}

}  // namespace segbin::cpu
