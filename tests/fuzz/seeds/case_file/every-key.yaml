anchors: [&l {a: {order: [row, col], pad: 0..8+4}, c: {step: -2, offset: 1}}]
defaults: {tags: [x], dtype: [f16, F32]}
cases:
  - {<<: *l, op: matmul, name: n, m: 1..64*2, n: 2^4+1, k: [0, 3], batch: 2x4, b: {batch: 2x1}, sample: 9}
  - {op: matmul, a: {values: [[1, .nan]]}, b: {values: [[2], [3]], strides: [0, 1]}, c: {expect: [[5]]}}
  - {op: copy, shape: [[2], 3x4], data: ties, callers: 2, disturb: true, tolerance: {rtol: 1e-3}}
  - {op: copy, with: [[{shape: 2x3x4, axes: [2, 0, 1]}], [{y: {order: [1, 0, 2]}}, {}]]}
