/* Runs aclnnExpSegsum in its two phases on a stream, and checks the result. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "acl/acl.h"
#include "aclnnop/aclnn_exp_segsum.h"

enum { kHeads = 2, kLength = 4 };

static void check(int status) {
  if (status == ACL_SUCCESS) return;
  fprintf(stderr, "error %d: %s\n", status, aclGetRecentErrMsg());
  exit(EXIT_FAILURE);
}

static aclTensor* describe(const int64_t* shape, uint64_t rank, void* data) {
  aclTensor* tensor =
      aclCreateTensor(shape, rank, ACL_FLOAT, NULL, 0, ACL_FORMAT_ND, shape, rank, data);
  check(tensor ? ACL_SUCCESS : ACL_ERROR_INVALID_PARAM);
  return tensor;
}

/* Prints one head's matrix, and returns how many of its entries are wrong. */
static int show_and_check(const float* x, const float* y) {
  int wrong = 0;
  for (int i = 0; i < kLength; ++i) {
    for (int j = 0; j < kLength; ++j) {
      double sum = 0;
      for (int k = j + 1; k <= i; ++k) sum += x[k];
      const double expected = j <= i ? exp(sum) : 0;
      const double actual = y[i * kLength + j];
      wrong += !(fabs(actual - expected) <= 1e-5 * expected);
      printf("%9.6f", actual);
    }
    printf("\n");
  }
  printf("\n");
  return wrong;
}

int main(void) {
  /* The second head holds two packed sequences, which -inf keeps apart. */
  const float x[kHeads][kLength] = {{0, -0.1F, -0.2F, -0.3F}, {-0.5F, -0.5F, -INFINITY, -0.25F}};
  float y[kHeads][kLength * kLength];
  const int64_t shape[] = {1, kHeads, kLength, kLength};

  aclrtStream stream = NULL;
  check(aclInit(NULL));
  check(aclrtSetDevice(0));
  check(aclrtCreateStream(&stream));

  void* device_x = NULL;
  void* device_y = NULL;
  check(aclrtMalloc(&device_x, sizeof x, ACL_MEM_MALLOC_HUGE_FIRST));
  check(aclrtMalloc(&device_y, sizeof y, ACL_MEM_MALLOC_HUGE_FIRST));
  check(aclrtMemcpy(device_x, sizeof x, x, sizeof x, ACL_MEMCPY_HOST_TO_DEVICE));
  aclTensor* self = describe(shape, 3, device_x);
  aclTensor* out = describe(shape, 4, device_y);

  uint64_t workspace_size = 0;
  aclOpExecutor* executor = NULL;
  void* workspace = NULL;
  check(aclnnExpSegsumGetWorkspaceSize(self, out, &workspace_size, &executor));
  if (workspace_size > 0) check(aclrtMalloc(&workspace, workspace_size, ACL_MEM_MALLOC_HUGE_FIRST));
  check(aclnnExpSegsum(workspace, workspace_size, executor, stream));
  check(aclrtSynchronizeStream(stream));
  check(aclrtMemcpy(y, sizeof y, device_y, sizeof y, ACL_MEMCPY_DEVICE_TO_HOST));

  check(aclDestroyTensor(self));
  check(aclDestroyTensor(out));
  if (workspace) check(aclrtFree(workspace));
  check(aclrtFree(device_x));
  check(aclrtFree(device_y));
  check(aclrtDestroyStream(stream));
  check(aclrtResetDevice(0));
  check(aclFinalize());

  int wrong = 0;
  for (int head = 0; head < kHeads; ++head) wrong += show_and_check(x[head], y[head]);
  printf("%d wrong entries\n", wrong);
  return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
