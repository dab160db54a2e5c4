# A quick look at each dtype and layout. The conformance suite searches in earnest.
cases:
  - name: matmul-layouts
    op: matmul
    dtype: [f32, f64, f16, bf16]
    m: [1, 33]
    n: [17, 64]
    k: [5, 70]
    a: {order: [row, col]}
    b: {order: [row, col], pad: [0, 3]}
    c: {order: [row, col]}
    with: [{alpha: 1, beta: 0}, {alpha: -0.5, beta: 1.5}]
    sample: 48

  - name: matmul-batches
    op: matmul
    m: 9
    n: 20
    k: 11
    batch: 2x4
    b: {batch: [2x4, 2x1, 1x2]}

  - name: matmul-speed
    op: matmul
    dtype: [f32, f64, f16, bf16]
    m: 512
    n: 512
    k: 512

  - name: copy-casts
    op: copy
    shape: 5x33x18
    axes: [[0, 1, 2], [2, 0, 1]]
    x: {dtype: [f32, f64, f16, bf16]}
    y: {dtype: [f32, f64, f16, bf16]}

  - name: copy-speed
    op: copy
    dtype: [f32, f64, f16, bf16]
    shape: 1000x1000
    axes: [1, 0]
