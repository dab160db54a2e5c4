/* The few words in which OpenCL C and CUDA differ. The host defines REAL_BITS and tile sizes. */
#define DEVICE_CODE

#ifdef __OPENCL_VERSION__
#if REAL_BITS == 64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
typedef long int64_t;
typedef ulong uint64_t;
#define FUNCTION static inline __attribute__((always_inline))
#define SELDOM static __attribute__((noinline))
#define GLOBAL __global
#define SHARED __local
#define IN_SHARED __local
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define THREAD ((int)get_local_id(0))
#define GROUP ((int64_t)(get_group_id(1) * get_num_groups(0) + get_group_id(0)))
#define ENTRY(threads) __kernel __attribute__((reqd_work_group_size(threads, 1, 1))) void
#define PARAMETER const
#else
typedef long long int64_t;
typedef unsigned long long uint64_t;
#define FUNCTION static __device__ __forceinline__
#define SELDOM static __device__ __noinline__
#define GLOBAL
#define SHARED __shared__
#define IN_SHARED
#define BARRIER() __syncthreads()
#define THREAD ((int)threadIdx.x)
#define GROUP ((int64_t)blockIdx.y * gridDim.x + blockIdx.x)
#define ENTRY(threads) extern "C" __global__ void __launch_bounds__(threads)
#define PARAMETER const __grid_constant__
#define as_uint __float_as_uint
#define as_float __uint_as_float
#endif

typedef int int32_t;
typedef unsigned int uint32_t;
typedef unsigned short uint16_t;
typedef unsigned char uint8_t;
typedef signed char int8_t;

#if REAL_BITS == 64
typedef double Real;
#else
typedef float Real;
#endif

#define UNROLLED _Pragma("unroll")

/* A processor's compiler would take a minute over long loops that are unrolled. */
#if MAP_THREADS > 1
#define UNROLLED_ON_GPU UNROLLED
#else
#define UNROLLED_ON_GPU _Pragma("nounroll")
#endif

/* Every kernel takes the same parameters. Groups past the last one have nothing to do. */
#define KERNEL(name, threads)                                                                      \
    ENTRY(threads)                                                                                 \
    name##_kernel(GLOBAL char *buffer0, GLOBAL char *buffer1, GLOBAL char *buffer2,                \
                  GLOBAL char *buffer3, PARAMETER Arguments arguments)
