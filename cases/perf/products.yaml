# Matrix products of the shapes that libraries treat differently.
cases:
  - name: square
    op: matmul
    dtype: [f32, f64]
    with:
      - {m: 16, n: 16, k: 16}
      - {m: 64, n: 64, k: 64}
      - {m: 256, n: 256, k: 256}
      - {m: 1024, n: 1024, k: 1024}

  - name: square-odd-and-transposed
    op: matmul
    m: 1001
    n: 999
    k: 1003
    with: [{a: {order: col}}, {b: {order: col}}]

  - name: skinny
    op: matmul
    with:
      - {m: [1, 4, 16], n: 2048, k: 2048}
      - {m: 2048, n: [4, 16], k: 2048}
      - {m: 2048, n: 2048, k: 16}

  - name: batched
    op: matmul
    with:
      - {batch: 1000, m: 8, n: 8, k: 8}
      - {batch: 256, m: 32, n: 32, k: 32}
      - {batch: 64, m: 64, n: 64, k: 64}

  - name: blas
    with:
      - {op: gemv, m: 4096, n: 4096}
      - {op: syrk, n: 1024, k: 512}
      - {op: trsm, m: 512, n: 512}
      - {op: [dot, axpy, nrm2], n: 4194304}
