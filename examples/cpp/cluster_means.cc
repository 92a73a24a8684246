// The update step of k-means: each cluster's centre is the sum of its points over their count.
#include <segbin/segbin.h>

#include <cstdlib>
#include <iostream>
#include <vector>

int main() try {
  constexpr int kPoints = 6;
  constexpr int kClusters = 3;
  const std::vector<float> points{0, 1, 10, 10, 2, 3, 99, 99, -4, 6, 12, 14};  // (x, y) pairs.
  const std::vector<int> labels{0, 1, 0, -1, 2, 1};  // -1 marks an outlier.

  // A container is a 1-D tensor as it stands; give it a shape to make it a matrix.
  std::vector<float> centres(kClusters * 2);
  segbin::segment_sum({points, {kPoints, 2}}, labels, kClusters,
                      {.out = segbin::MutableTensorView(centres, {kClusters, 2}),
                       .out_of_range = segbin::OutOfRange::kDrop});

  // Without `out`, the result is a new tensor that owns its elements.
  const segbin::Tensor counts =
      segbin::bincount(labels, {.length = kClusters,
                                .dtype = segbin::DType::kFloat32,
                                .out_of_range = segbin::OutOfRange::kDrop});

  for (int cluster = 0; cluster < kClusters; ++cluster) {
    const float count = counts.values<float>()[cluster];
    const float x = centres[2 * cluster] /= count;
    const float y = centres[2 * cluster + 1] /= count;
    std::cout << "cluster " << cluster << ": " << count << " around (" << x << ", " << y << ")\n";
  }
  return centres == std::vector<float>{1, 2, 11, 12, -4, 6} ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const segbin::Error& error) {
  // Without `kDrop`, this would name the position of the -1.
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
