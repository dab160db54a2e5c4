# Faults in Debian 12's libraries, each confirmed outside assay; docs/findings.md has the calls.
# They are excused only with --known cases/known-failures.yaml.
anchors:
  - &openblas-avx512 {backend: blas, library: OpenBLAS, version: 0.3.21, kernel: [SkylakeX, Cooperlake]}
  - &blis {backend: blas, library: BLIS, version: 0.9.0}
  - &blis-avx2 {<<: *blis, kernel: [haswell, zen, zen2, zen3]}
  - &gsl {backend: blas, library: libgslcblas}
  - &far {pad: 1e7..2^31}

known:
  - <<: *openblas-avx512
    reason: With alpha = 0, the kernels for small matrices still read a and b
    case: {op: matmul, alpha: 0}
    fails: read-ignored
    sometimes: true

  - <<: *openblas-avx512
    reason: sgemm's kernels for small matrices overflow 32 bits with a large ldc
    case: {op: matmul, dtype: f32, c: *far}
    fails: [signal, out-of-bounds, wrong-value, not-written]
    sometimes: true

  - <<: *blis-avx2
    reason: sgemm reads past the end of c when it adds to c
    case: {op: matmul, dtype: f32}
    except: {beta: 0, k: 0..50}   # a longer k is summed in blocks
    fails: out-of-bounds
    sometimes: true

  - <<: *blis-avx2
    reason: sgemm's inner-product kernels read past the last row of an input
    case: {op: matmul, dtype: f32, with: [{a: {order: row}, b: {order: col}}, {k: 1}]}
    fails: out-of-bounds
    sometimes: true

  - <<: *blis
    reason: Some paths of gemm skip a zero, and so lose 0 * NaN and 0 * infinity
    case: {op: matmul, data: special}
    fails: special-value
    sometimes: true

  - <<: *gsl
    reason: gemm skips the zeros in a, and so loses 0 * NaN and 0 * infinity
    case: {op: matmul, data: special}
    fails: special-value
    sometimes: true

  - <<: *gsl
    reason: gemm keeps offsets in an int, which overflows past 2^31 elements
    case: {op: matmul, with: [{a: *far}, {b: *far}, {c: *far}]}
    fails: [signal, out-of-bounds, wrong-value, not-written, read-padding, wrote-padding]
    sometimes: true

  - reason: With alpha = 0, gemm still reads a and b
    backend: opencl
    library: CLBlast
    version: 1.5.3
    case: {op: matmul, alpha: 0}
    fails: read-ignored
    sometimes: true
