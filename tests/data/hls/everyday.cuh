// What CUDA programmers write beyond C, with host code that no toolkit is there to compile.
#include <algorithm>
#include <cassert>
#include <cooperative_groups.h>
#include <cstdint>
#include <cstdio>
#include <cuda_runtime.h>
#include <device_launch_parameters.h>
#include <limits>
#include <vector>

using namespace std;

#define CHECK(call)                                                                                \
    do {                                                                                           \
        if ((call) != cudaSuccess)                                                                 \
            printf("%s\n", cudaGetErrorString(cudaGetLastError()));                                \
    } while (0)

constexpr int WIDTH = 32;
const float HALF = 1.0f / 2;
enum class Mode : uint8_t { plain, doubled };

struct Interval {
    float low, high;
    __device__ float length() const { return high - low; }
    __device__ void widen(float by) { low -= by, this->high += by; }
};

struct Matrix {
    int width;
    float *elements;
};

__constant__ float coefficients[3];
__device__ unsigned launches;

namespace maths {
__host__ __device__ inline float3 operator+(const float3 &a, const float3 &b) {
    return {a.x + b.x, a.y + b.y, a.z + b.z};
}
__host__ __device__ inline float3 &operator*=(float3 &a, float by) {
    a = float3{a.x * by, a.y * by, a.z * by};
    return a;
}
template <typename T> __device__ __forceinline__ void exchange(T &a, T &b) {
    T kept = a;
    a = b;
    b = kept;
}
template <int POWER> __device__ float shifted(float x, int by = 3) {
    return x * POWER + by;
}
} // namespace maths

extern "C" __global__ void __launch_bounds__(2 * WIDTH, 2)
    everyday(const float *__restrict__ in, float *__restrict__ out, Interval range, int n) {
    using namespace maths;
    const auto i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
    assert(n > 0);
#if __CUDA_ARCH__ >= 350
    if (i >= n)
        return;
    float a = in[i], b{HALF};
    if (a > b)
        maths::exchange(a, b);
    float3 sum = make_float3(a, b, 1) + float3{1, 2};
    sum *= 2;
    range.widen(float(i));
    const Mode mode = i % 2 ? Mode::doubled : Mode::plain;
    float &result = out[i];
    result = sum.x + sum.y * sum.z + range.length() + shifted<-2>(a) + sqrt(abs(a)) + min(i, 3) +
             min(a, numeric_limits<float>::max()) + (mode == Mode::doubled);
#endif
}

template <class T, unsigned THREADS> __global__ void reduce(const T *in, T *out, unsigned n) {
    extern __shared__ T partial[];
    const unsigned i = blockIdx.x * THREADS + threadIdx.x;
    partial[threadIdx.x] = i < n ? in[i] : T();
    const int positive = __syncthreads_count(partial[threadIdx.x] > 0);
#pragma unroll
    for (unsigned half = THREADS / 2; half > 0; half /= 2) {
        if (threadIdx.x < half)
            partial[threadIdx.x] += partial[threadIdx.x + half];
        cooperative_groups::this_thread_block().sync();
    }
    if (threadIdx.x == 0)
        out[blockIdx.x] = partial[0] + 1000 * positive;
}

__global__ void polynomial(Matrix m) {
    float &x = m.elements[blockIdx.x * m.width + threadIdx.x];
    x = coefficients[0] + x * (coefficients[1] + x * coefficients[2]);
    atomicAdd(&launches, 1);
}

struct Particle {
    double mass;
    float velocity[3];
    short kind;
    bool is_fixed;
    long long id;
    int steps;
};

__global__ void push(const Particle *from, Particle *to, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    to[i] = from[n - 1 - i];
    to[i].velocity[i % 3] += from[i].is_fixed ? from[i].kind : from[i].mass;
    to[i].id -= 1LL << 40;
    to[i].steps++;
}

cudaError_t launch(vector<float> &values, cudaStream_t stream) {
    float *device;
    CHECK(cudaMalloc(&device, values.size() * sizeof(float)));
    CHECK(cudaMemcpyToSymbol(coefficients, values.data(), sizeof coefficients));
    dim3 grid((values.size() + 63) / 64);
    everyday<<<grid, 64, 0, stream>>>(device, device, Interval{0, 1}, values.size());
    reduce<float, 64><<<grid, 64, 256>>>(device, device, values.size());
    return cudaDeviceSynchronize();
}

enum class Level : unsigned { low = 1, high = 0x80000000u };
enum class Shade : unsigned char { light = 200 };
enum Mask { TOP = 0x80000000 };

struct Tally {
    int count;
    __device__ Tally &operator+=(Tally other) { count += other.count; return *this; }
};

__device__ int draw(int *state) { return ++*state; }
__device__ Tally copy_of(const Tally &tally) { Tally copy = tally; return copy; }

// Where C++ says more than C: the values of enumerations, and the order of evaluation.
__global__ void fine_print(long long *out, int n) {
    out[0] = (n ? Level::high : Level::low) > Level::low;
    out[1] = (long long)TOP + (int)Shade::light;
    int state = n;
    int drawn[3] = {state, draw(&state), state};
    out[2] = 100 * drawn[0] + 10 * drawn[1] + drawn[2];
    out[draw(&state)] = state;
    Tally tally = {n};
    (tally += Tally{10}) += copy_of(tally);
    out[4] = tally.count;
}
