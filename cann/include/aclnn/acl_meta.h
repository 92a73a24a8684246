/* Tensor descriptors and executors, which every two-phase operator uses.
 *
 * Phase one, `aclnnXGetWorkspaceSize`, checks its arguments and copies their descriptors into an
 * executor. Phase two, `aclnnX`, queues the work on a stream and frees the executor, unless that is
 * repeatable. A call that is refused leaves the executor as it was. */
#pragma once

#include "acl/acl_base.h"

typedef int32_t aclnnStatus;

#define ACLNN_SUCCESS 0
#define ACLNN_ERR_PARAM_NULLPTR 161001
#define ACLNN_ERR_PARAM_INVALID 161002
#define ACLNN_ERR_RUNTIME_ERROR 361001
#define ACLNN_ERR_INNER 561000
#define ACLNN_ERR_INNER_INFERSHAPE_ERROR 561001
#define ACLNN_ERR_INNER_TILING_ERROR 561002
#define ACLNN_ERR_INNER_FIND_KERNEL_ERROR 561003
#define ACLNN_ERR_INNER_CREATE_EXECUTOR 561101
#define ACLNN_ERR_INNER_NOT_TRANS_EXECUTOR 561102
#define ACLNN_ERR_INNER_NULLPTR 561103

typedef struct aclTensor aclTensor;
typedef struct aclOpExecutor aclOpExecutor;

/* Describes a view of the storage that starts at `tensorData`, or returns null.
 *
 * `stride` and `offset` count elements and are not negative; a null `stride` means row-major.
 * Operators refuse a view that reaches past `storageDims`, unless there are none. `tensorData` may
 * be null if the tensor is empty or an address will be bound to the executor. */
SEGBIN_CANN_C_API aclTensor* aclCreateTensor(const int64_t* viewDims, uint64_t viewDimsNum,
                                             aclDataType dataType, const int64_t* stride,
                                             int64_t offset, aclFormat format,
                                             const int64_t* storageDims, uint64_t storageDimsNum,
                                             void* tensorData);

/* Frees the descriptor, not the data. Executors that were made from it stay valid. */
SEGBIN_CANN_C_API aclnnStatus aclDestroyTensor(const aclTensor* tensor);

/* These three allocate an array, which the caller releases with C++'s `delete[]`. */
SEGBIN_CANN_C_API aclnnStatus aclGetViewShape(const aclTensor* tensor, int64_t** viewDims,
                                              uint64_t* viewDimsNum);
SEGBIN_CANN_C_API aclnnStatus aclGetViewStrides(const aclTensor* tensor, int64_t** strides,
                                                uint64_t* stridesNum);
SEGBIN_CANN_C_API aclnnStatus aclGetStorageShape(const aclTensor* tensor, int64_t** storageDims,
                                                 uint64_t* storageDimsNum);

SEGBIN_CANN_C_API aclnnStatus aclGetViewOffset(const aclTensor* tensor, int64_t* offset);
SEGBIN_CANN_C_API aclnnStatus aclGetDataType(const aclTensor* tensor, aclDataType* dataType);
SEGBIN_CANN_C_API aclnnStatus aclGetFormat(const aclTensor* tensor, aclFormat* format);

/* Lets phase two run any number of times, until `aclDestroyAclOpExecutor`. */
SEGBIN_CANN_C_API aclnnStatus aclSetAclOpExecutorRepeatable(aclOpExecutor* executor);

/* Frees a repeatable executor, or one that was never run. Work that it queued still runs. */
SEGBIN_CANN_C_API aclnnStatus aclDestroyAclOpExecutor(aclOpExecutor* executor);

/* Gives an argument of a repeatable executor new storage, for later runs. Inputs and outputs are
 * each numbered from 0. `tensor` describes the same view as in phase one, and `addr` is a multiple
 * of 32. */
SEGBIN_CANN_C_API aclnnStatus aclSetInputTensorAddr(aclOpExecutor* executor, size_t index,
                                                    aclTensor* tensor, void* addr);
SEGBIN_CANN_C_API aclnnStatus aclSetOutputTensorAddr(aclOpExecutor* executor, size_t index,
                                                     aclTensor* tensor, void* addr);
