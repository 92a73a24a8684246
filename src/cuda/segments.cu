// Fills and checks the arrays of a `Segments`.
#include "cuda/backend.h"
#include "cuda/fetch.h"
#include "cuda/grouping.h"
#include "cuda/slots.h"
#include "cuda/steps.h"

namespace segbin::cuda {
namespace {

__global__ void store_groups(const __grid_constant__ Slots slots, Groups groups,
                             SegmentArrays arrays) {
  for (const std::int64_t row : by_thread(slots.size)) {
    arrays.ids[row] = static_cast<std::int32_t>(slots.at(row));
    arrays.order[row] = static_cast<std::int32_t>(groups.order[row]);
  }
  for (const std::int64_t group : by_thread(groups.count + 1)) {
    arrays.offsets[group] = static_cast<std::int32_t>(groups.offsets[group]);
  }
}

__global__ void look_at_offsets(const __grid_constant__ Array offsets, std::int64_t size,
                                OffsetsSurvey* survey) {
  for (const std::int64_t at : by_thread(size)) {
    const auto offset = offsets.read<std::int64_t>(at);
    if (at == 0) survey->first = offset;
    if (at == size - 1) survey->last = offset;
    if (at > 0 && offset < offsets.read<std::int64_t>(at - 1)) atomicOr(&survey->falls, 1U);
  }
}

__global__ void narrow(const __grid_constant__ Array values, std::int64_t size,
                       std::int32_t* copy) {
  for (const std::int64_t at : by_thread(size)) {
    copy[at] = static_cast<std::int32_t>(values.read<std::int64_t>(at));
  }
}

}  // namespace

core::Outcome group(std::string_view op, const core::Keys& keys, const SegmentArrays& arrays,
                    const Context& context) {
  const Queue queue(op, keys.ids->device(), without_workspace(context));
  core::ScratchLayout layout;
  const Grouping grouping(queue, keys, layout);
  return queue.with_scratch()(layout.bytes(), [&](const core::Scratch& scratch) {
    const std::optional<Groups> groups = grouping.run(scratch);
    if (!groups) return core::Outcome::kBadId;
    queue.launch(store_groups, thread_for_each(std::max(keys.rows(), keys.bins + 1)),
                 Slots(keys, nullptr), *groups, arrays);
    return core::Outcome::kDone;
  });
}

OffsetsSurvey survey_offsets(std::string_view op, const TensorView& offsets,
                             const Context& context) {
  const Queue queue(op, offsets.device(), without_workspace(context));
  queue.require_may_wait("for the check of the offsets");
  OffsetsSurvey survey = {};
  compute_and_fetch(queue, 1, &survey, [&](OffsetsSurvey* found) {
    queue.clear(found, sizeof(OffsetsSurvey));
    queue.launch(look_at_offsets, thread_for_each(offsets.size()), Array(offsets), offsets.size(),
                 found);
  });
  return survey;
}

void copy_as_int32(std::string_view op, const TensorView& values, std::int32_t* copy,
                   const Context& context) {
  const Queue queue(op, values.device(), context);
  queue.launch(narrow, thread_for_each(values.size()), Array(values), values.size(), copy);
}

}  // namespace segbin::cuda
