# For measuring assay's GPU kernels. They were tuned on other sizes, apart from that of the f16 cases.
cases:
  - tags: [products]
    op: matmul
    with:
      - {m: 640, n: 640, k: 640}
      - {m: 1280, n: 1280, k: 1280}
      - {m: 1999, n: 2203, k: 1777, b: {order: col}}
      - {m: 5120, n: 2560, k: 2560, a: {order: col}}
      - {m: 3584, n: 3584, k: 3584, c: {order: col}}
  - tags: [memory]
    with:
      - {op: [copy, mul, silu, sum, softmax, rms_norm, layer_norm], shape: 7000x3584}
      - {op: copy, shape: 7001x3583, axes: [1, 0]}
      - {op: sum, shape: 7000x3584, axis: 0}
      - {op: [mul, rms_norm], dtype: f16, shape: 8000x4096}
      - {op: softmax, shape: 100000x256}
      - {op: rope, shape: 64x2048x128}
      - {op: gemv, m: 7000, n: 5120}
