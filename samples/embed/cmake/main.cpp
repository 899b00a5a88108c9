// Loads one cubin, and multiplies matrices of several sizes with it.

#include <cuda_runtime_api.h>
#include <tirx/tirxrt.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <memory>
#include <random>
#include <stdexcept>
#include <vector>

namespace {

void check(cudaError_t error) {
  if (error != cudaSuccess)
    throw std::runtime_error(cudaGetErrorString(error));
}

void check(tirx_status status) {
  if (status != TIRX_OK)
    throw std::runtime_error(tirx_last_error());
}

/// Of bfloat16, with a copy on the GPU.
class Matrix {
public:
  /// Holds -1, 0 and 1 at random, so that sums of up to 256 products are exact.
  Matrix(int64_t rows, int64_t columns, std::mt19937 &random)
      : columns(columns), host(rows * columns) {
    for (uint16_t &element : host)
      element = std::array<uint16_t, 3>{0xbf80, 0, 0x3f80}[random() % 3];
    check(cudaMalloc(&device, bytes()));
    check(cudaMemcpy(device, host.data(), bytes(), cudaMemcpyHostToDevice));
  }
  Matrix(const Matrix &) = delete;
  ~Matrix() { cudaFree(device); }

  tirx_arg argument() const {
    return tirx_pointer(reinterpret_cast<uintptr_t>(device));
  }

  void download() {
    check(cudaMemcpy(host.data(), device, bytes(), cudaMemcpyDeviceToHost));
  }

  float at(int64_t row, int64_t column) const {
    uint32_t bits = uint32_t{host[row * columns + column]} << 16;
    float value = 0;
    std::memcpy(&value, &bits, sizeof value);
    return value;
  }

private:
  size_t bytes() const { return host.size() * sizeof host[0]; }

  int64_t columns;
  std::vector<uint16_t> host;
  void *device = nullptr;
};

bool multiply(tirx_kernel *gemm, int m, int n, int k) {
  std::mt19937 random;
  Matrix a(m, k, random), b(n, k, random), d(m, n, random);

  // Raw pointers need the sizes spelt out; DLPack tensors would bring them.
  std::array arguments{a.argument(), b.argument(), d.argument()};
  std::array<tirx_extent, 3> extents{{{"M", m}, {"N", n}, {"K", k}}};
  tirx_launch_options options{};
  options.extents = extents.data();
  options.extent_count = extents.size();
  check(tirx_launch_with(gemm, arguments.data(), arguments.size(), &options));
  d.download();

  int wrong = 0;
  for (int row = 0; row < m; ++row)
    for (int column = 0; column < n; ++column) {
      float sum = 0;
      for (int i = 0; i < k; ++i)
        sum += a.at(row, i) * b.at(column, i);
      wrong += d.at(row, column) != sum;
    }
  std::printf("%d of %d elements are wrong\n", wrong, m * n);
  return wrong == 0;
}

} // namespace

int main() try {
  tirx_kernel *gemm = nullptr;
  check(tirx_load_file(GEMM_CUBIN, &gemm));
  std::unique_ptr<tirx_kernel, void (*)(tirx_kernel *)> owner(gemm, tirx_free);
  return multiply(gemm, 300, 520, 200) && multiply(gemm, 5, 8, 256) ? 0 : 1;
} catch (const std::runtime_error &error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
