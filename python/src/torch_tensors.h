// torch tensors, through their Python attributes alone, so that one build serves every release.
#pragma once

#include <nanobind/ndarray.h>

#include <cstddef>
#include <memory_resource>
#include <optional>

#include "argument.h"
#include "segbin/execution.h"
#include "segbin/tensor.h"

namespace segbin::python::torch {

/// Never imports torch: until someone has, nothing is a tensor.
bool is_tensor(nb::handle value);

/// Whether `tensor` is of no subclass that gives its elements another meaning, and has memory of
/// its own, as the wrappers of transforms do not.
bool is_plain(nb::handle tensor);

bool is_on_cpu(nb::handle tensor);

/// Whether `value` is a tensor for which autograd records operators, if `is_grad_enabled`.
bool requires_grad(nb::handle value);

bool is_grad_enabled();

bool is_profiled();

/// Whether a tracer, a transform, a mode or forward differentiation wants to see every operator.
bool is_observed();

/// Whether `tensor` stands for the negatives of the elements in its memory.
bool is_lazily_negated(nb::handle tensor);

/// Refuses all but strided CPU and CUDA tensors. Autograd is the caller's concern.
TensorView view(const Argument& tensor);

/// The same, but none for a tensor that has elements and no memory for them.
std::optional<TensorView> view_if_stored(const Argument& tensor);

/// Where the elements of `value` lie, if it is a plain tensor on the CPU whose memory holds their
/// values, and torch can tell so quickly. The sizes and strides are valid until Python runs again.
std::optional<nb::dlpack::dltensor> describe_on_cpu(nb::handle value);

/// The pair of `tensor`'s dtype and shape.
nb::object outline(nb::handle tensor);

/// A copy if `tensor` is one of those that stand for zeros without memory, and otherwise itself.
nb::object with_zeros_stored(nb::handle tensor);

/// Refuses a tensor that torch would not let its own operators write to.
void require_writable(const Argument& tensor);

/// Whether `value` is a tensor with a gradient or a tangent to lose.
bool carries_derivative(nb::handle value);

/// The dtype that `value` is, if it is a `torch.dtype` that segbin has.
std::optional<DType> dtype_from(nb::handle value);

/// Whether `value` is a tensor on a CUDA device.
bool is_on_cuda(nb::handle value);

/// The stream on which torch would now run an operator for this CUDA device.
void* current_stream(Device device);

/// A new tensor beside `like`, with unset elements.
nb::object allocate(const char* operation, nb::handle like, const Plan& plan);

/// Gives memory beside the CUDA tensor `like`, and takes the GIL to do so. A block may be returned
/// as soon as the kernels are launched: torch gives it out again only for later work on that
/// stream.
class ScratchAllocator : public std::pmr::memory_resource {
 public:
  ScratchAllocator(const char* operation, nb::handle like) : operation_(operation), like_(like) {}

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override;
  void do_deallocate(void* /*memory*/, std::size_t /*bytes*/, std::size_t /*alignment*/) override {}
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  const char* operation_;
  nb::handle like_;
  // A call holds one block at a time. It is kept until the next, to spare taking the GIL again.
  nb::object block_;
};

/// For a tensor that `allocate` returned.
void* data_of_new(nb::handle tensor);

/// For a tensor that `allocate` returned for `plan`.
MutableTensorView view_of_new(nb::handle tensor, const Plan& plan);

/// Tells autograd that `tensor` was overwritten, as torch's own in-place operators do.
void mark_written(nb::handle tensor);

/// Applies `torch.set_num_threads` to this thread, which torch itself puts off until it needs to.
void adopt_thread_setting();

}  // namespace segbin::python::torch
