// The whole public API.
#pragma once

#include "segbin/bincount.h"
#include "segbin/byte_histogram.h"
#include "segbin/compare.h"
#include "segbin/device.h"
#include "segbin/dims.h"
#include "segbin/dtype.h"
#include "segbin/error.h"
#include "segbin/execution.h"
#include "segbin/exp_segsum.h"
#include "segbin/graph.h"
#include "segbin/runtime.h"
#include "segbin/segment_reductions.h"
#include "segbin/segment_sum.h"
#include "segbin/segments.h"
#include "segbin/ssd_scan.h"
#include "segbin/tensor.h"
