/* Devices, contexts, memory, streams and events, on the host's processors and memory.
 * Every call may be made from any thread. `aclGetRecentErrMsg` explains one that fails. */
#pragma once

#include "acl/acl_base.h"

/* ---- The device, of which there is one, with id 0 ---- */

SEGBIN_CANN_C_API aclError aclrtGetDeviceCount(uint32_t* count);

/* Makes the device's default context current in this thread, creating it if need be. */
SEGBIN_CANN_C_API aclError aclrtSetDevice(int32_t deviceId);

/* Undoes one `aclrtSetDevice`. Undoing the last destroys the default context. */
SEGBIN_CANN_C_API aclError aclrtResetDevice(int32_t deviceId);

SEGBIN_CANN_C_API aclError aclrtGetDevice(int32_t* deviceId);

/* Does what `aclrtSynchronizeStream` does, for every stream. */
SEGBIN_CANN_C_API aclError aclrtSynchronizeDevice(void);

/* ---- Contexts, each of which owns a default stream and the streams created under it ---- */

/* The new context becomes current in this thread. */
SEGBIN_CANN_C_API aclError aclrtCreateContext(aclrtContext* context, int32_t deviceId);

/* Destroys its streams too, as `aclrtDestroyStream` does. */
SEGBIN_CANN_C_API aclError aclrtDestroyContext(aclrtContext context);

SEGBIN_CANN_C_API aclError aclrtSetCurrentContext(aclrtContext context);
SEGBIN_CANN_C_API aclError aclrtGetCurrentContext(aclrtContext* context);

/* ---- Streams. Each runs its work in order, on a thread of its own. A null stream means the
 * current context's default stream, and any other must belong to the current context. ---- */

SEGBIN_CANN_C_API aclError aclrtCreateStream(aclrtStream* stream);

/* `priority` and `flag` have no effect. */
SEGBIN_CANN_C_API aclError aclrtCreateStreamWithConfig(aclrtStream* stream, uint32_t priority,
                                                       uint32_t flag);

/* Synchronises first. The stream is destroyed even if that returns an error. */
SEGBIN_CANN_C_API aclError aclrtDestroyStream(aclrtStream stream);

/* Discards the work that has not begun, and any error. */
SEGBIN_CANN_C_API aclError aclrtDestroyStreamForce(aclrtStream stream);

/* Waits for the work queued so far, and returns its first error since the last such call. */
SEGBIN_CANN_C_API aclError aclrtSynchronizeStream(aclrtStream stream);

/* `timeout` is in milliseconds, or -1 for no limit. The work goes on after a timeout. */
SEGBIN_CANN_C_API aclError aclrtSynchronizeStreamWithTimeout(aclrtStream stream, int32_t timeout);

typedef void (*aclrtHostFunc)(void* args);

/* Queues `fn(args)`. Within `fn`, the calls that wait for a stream or an event are refused. */
SEGBIN_CANN_C_API aclError aclrtLaunchHostFunc(aclrtStream stream, aclrtHostFunc fn, void* args);

/* ---- Events. An event stands for the point at which it was last recorded. ---- */

#define ACL_EVENT_SYNC 0x1U
#define ACL_EVENT_CAPTURE_STREAM_PROGRESS 0x2U
#define ACL_EVENT_TIME_LINE 0x8U

typedef enum aclrtEventRecordedStatus {
  ACL_EVENT_RECORDED_STATUS_NOT_READY = 0,
  ACL_EVENT_RECORDED_STATUS_COMPLETE = 1
} aclrtEventRecordedStatus;

SEGBIN_CANN_C_API aclError aclrtCreateEvent(aclrtEvent* event);

/* `flag` has no effect: every event can order streams and be timed. */
SEGBIN_CANN_C_API aclError aclrtCreateEventWithFlag(aclrtEvent* event, uint32_t flag);
SEGBIN_CANN_C_API aclError aclrtCreateEventExWithFlag(aclrtEvent* event, uint32_t flag);

/* Waits that are already queued still hold. */
SEGBIN_CANN_C_API aclError aclrtDestroyEvent(aclrtEvent event);

SEGBIN_CANN_C_API aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream);

/* Forgets the record. Waits that are already queued still hold. */
SEGBIN_CANN_C_API aclError aclrtResetEvent(aclrtEvent event, aclrtStream stream);

/* Holds back the stream's later work until the event's point is reached, if it has one. */
SEGBIN_CANN_C_API aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event);

/* Waits for the event's point, if it has one, and returns the error that its stream held there. */
SEGBIN_CANN_C_API aclError aclrtSynchronizeEvent(aclrtEvent event);

SEGBIN_CANN_C_API aclError aclrtQueryEventStatus(aclrtEvent event,
                                                 aclrtEventRecordedStatus* status);

/* Both events must be complete. */
SEGBIN_CANN_C_API aclError aclrtEventElapsedTime(float* ms, aclrtEvent start, aclrtEvent end);

/* ---- Memory. Sizes are in bytes. A range that starts in a block from `aclrtMalloc` or
 * `aclrtMallocHost` must end in it; any other address is taken to be the program's own. ---- */

typedef enum aclrtMemMallocPolicy {
  ACL_MEM_MALLOC_HUGE_FIRST = 0,
  ACL_MEM_MALLOC_HUGE_ONLY = 1,
  ACL_MEM_MALLOC_NORMAL_ONLY = 2,
  ACL_MEM_MALLOC_HUGE_FIRST_P2P = 3,
  ACL_MEM_MALLOC_HUGE_ONLY_P2P = 4,
  ACL_MEM_MALLOC_NORMAL_ONLY_P2P = 5,
  ACL_MEM_TYPE_LOW_BAND_WIDTH = 0x100,
  ACL_MEM_TYPE_HIGH_BAND_WIDTH = 0x1000
} aclrtMemMallocPolicy;

typedef enum aclrtMemcpyKind {
  ACL_MEMCPY_HOST_TO_HOST = 0,
  ACL_MEMCPY_HOST_TO_DEVICE = 1,
  ACL_MEMCPY_DEVICE_TO_HOST = 2,
  ACL_MEMCPY_DEVICE_TO_DEVICE = 3,
  ACL_MEMCPY_DEFAULT = 4
} aclrtMemcpyKind;

/* Gives uninitialised memory at a multiple of 64. `size` is positive; `policy` has no effect. */
SEGBIN_CANN_C_API aclError aclrtMalloc(void** devPtr, size_t size, aclrtMemMallocPolicy policy);
SEGBIN_CANN_C_API aclError aclrtMallocHost(void** hostPtr, size_t size);

/* A block stays allocated until the work already queued on it is done. */
SEGBIN_CANN_C_API aclError aclrtFree(void* devPtr);
SEGBIN_CANN_C_API aclError aclrtFreeHost(void* hostPtr);

/* Copies now, without waiting for any stream. `kind` has no effect. */
SEGBIN_CANN_C_API aclError aclrtMemcpy(void* dst, size_t destMax, const void* src, size_t count,
                                       aclrtMemcpyKind kind);

/* Reads `src` and writes `dst` when the stream gets there, so both must last until then. */
SEGBIN_CANN_C_API aclError aclrtMemcpyAsync(void* dst, size_t destMax, const void* src,
                                            size_t count, aclrtMemcpyKind kind, aclrtStream stream);

/* Fills with the low byte of `value`. */
SEGBIN_CANN_C_API aclError aclrtMemset(void* devPtr, size_t maxCount, int32_t value, size_t count);
SEGBIN_CANN_C_API aclError aclrtMemsetAsync(void* devPtr, size_t maxCount, int32_t value,
                                            size_t count, aclrtStream stream);
