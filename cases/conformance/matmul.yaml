# Real bugs sit in combinations, so each entry crosses its sizes with layouts, scalars and types.
# `sample` keeps a fixed subset that covers every pair of values.
anchors:
  - &layouts
    a: {order: [row, col], pad: [0, 1, 16], offset: [0, 1]}
    b: {order: [row, col], pad: [0, 3, 16], offset: [0, 3]}
    c: {order: [row, col], pad: [0, 5, 16], offset: [0, 1]}
  - &orders
    a: {order: [row, col]}
    b: {order: [row, col]}
    c: {order: [row, col]}
  - &scalars
    alpha: [1, -1, 0.5, 0.7]
    beta: [0, 1, -1, 1.5]
  - &usual-scalars [{alpha: 1, beta: 0}, {alpha: 1, beta: 1}, {alpha: -0.5, beta: 1.5}]
  # f32 has the most kernels and shortcuts, so it gets the most cases.
  - &types [f32, f32, f32, f32, f64, f64, f16, bf16]
  - &edges [15..17, 23..25, 31..33, 47..49, 63..65, 71..73, 95..97, 127..129]
  - &shapes
    - {m: 1, n: 1, k: 1}
    - {m: 2, n: 3, k: 5}
    - {m: 1, n: 45, k: 37}
    - {m: 45, n: 1, k: 37}
    - {m: 19, n: 35, k: 1}
    - {m: 7, n: 13, k: 29}
    - {m: 16, n: 16, k: 16}
    - {m: 35, n: 21, k: 19}
    - {m: 64, n: 64, k: 64}
    - {m: 5, n: 9, k: 700}
    - {m: 67, n: 131, k: 45}
    - {m: 150, n: 140, k: 130}

defaults: {op: matmul, tags: [conformance], dtype: *types}

cases:
  - name: tiny                # special paths for the smallest sizes, in every order
    <<: *orders
    dtype: [f32, f64]
    m: 1..4
    n: 1..4
    k: 1..4
    beta: [0, 1]

  - name: dense               # every pair of small sizes: each tail of each register tile
    <<: [*layouts, *scalars]
    m: 1..40
    n: 1..40
    k: 1..40
    sample: 9000

  - name: tile-edges          # one below, at and above the multiples of vector widths
    <<: [*layouts, *scalars]
    m: *edges
    n: *edges
    k: *edges
    sample: 2000

  - name: each-size           # no size up to 300 is missed on any axis
    <<: *orders
    dtype: f32
    with:
      - - {m: 41..300, n: [5, 34], k: [9, 32]}
        - {n: 41..300, m: [5, 34], k: [9, 32]}
        - {k: 41..300, m: [5, 34], n: [9, 32]}
      - *usual-scalars
    sample: 3200

  - name: squares             # paths chosen by m = n = k, and by powers of two
    <<: *orders
    with:
      - - {m: 5, n: 5, k: 5}
        - {m: 8, n: 8, k: 8}
        - {m: 12, n: 12, k: 12}
        - {m: 16, n: 16, k: 16}
        - {m: 31, n: 31, k: 31}
        - {m: 32, n: 32, k: 32}
        - {m: 64, n: 64, k: 64}
        - {m: 100, n: 100, k: 100}
        - {m: 128, n: 128, k: 128}
        - {m: 256, n: 256, k: 256}
      - *usual-scalars
    sample: 500

  - name: cache-blocks        # beta applied once per block, and a last block of one
    <<: *layouts
    with:
      - - {m: &blocks [191..193, 255..257, 319..321, 383..385, 511..513, 767..769, 1023..1025, 2047..2049, 4095..4097], n: [7, 50], k: [6, 35]}
        - {n: *blocks, m: [7, 50], k: [6, 35]}
        - {k: *blocks, m: [7, 50], n: [6, 35]}
      - *usual-scalars
    sample: 1300

  - name: skinny              # matrix-vector paths, and a few rows against large weights
    <<: *orders
    k: [64, 515, 1024]
    with:
      - - {m: [1..9, 12, 16, 17], n: [256, 1031]}
        - {n: [1..9, 12, 16, 17], m: [256, 1031]}
      - *usual-scalars
    sample: 300

  - name: medium              # where libraries start to block, pack and use threads
    <<: [*layouts, *scalars]
    m: [130, 193, 257, 384, 521]
    n: [131, 200, 256, 389, 513]
    k: [129, 211, 256, 385, 530]
    sample: 140

  - name: large               # several blocks each way, split between threads, at odd sizes
    <<: *orders
    with:
      - - {m: 1024, n: 1024, k: 1024}
        - {m: 1025, n: 1031, k: 1033}
        - {m: 2053, n: 515, k: 777}
        - {m: 521, n: 2051, k: 1283}
        - {m: 1543, n: 1537, k: 67}
        - {m: 131, n: 137, k: 8209}
      - *usual-scalars
    sample: 24

  - name: largest
    dtype: f32
    with:
      - {m: 2051, n: 2063, k: 2057, beta: 1.5, b: {order: col}}
      - {m: 4099, n: 4111, k: 131, c: {order: col}}

  - name: zero-alpha          # a and b are NaN, and must not be read; with beta = 0, nor must c
    <<: *orders
    alpha: 0
    beta: [0, 1, -1, 0.5]
    with: *shapes
    sample: 400

  - name: scalars             # each special value, and values that no narrower type holds
    <<: *orders
    alpha: [1, -1, 2, 0.1, 1.0000001, 1e-3, 30]
    beta: [0, 1, -1, 2, 0.3, 0.9999999, 1e-9]
    with: *shapes
    sample: 1000

  - name: empty               # k = 0 leaves beta c; m = 0 or n = 0 touches nothing
    <<: [*orders, *scalars]
    with:
      - {m: [1, 5, 70], n: [1, 7, 33], k: 0}
      - {m: 0, n: [0, 3], k: [0, 4]}
      - {m: 3, n: 0, k: [0, 4]}
      - {m: 3, n: 2, k: 4, batch: [0, 2x0]}
    sample: 200

  - name: alignment           # each operand off by each amount, on its own
    <<: *orders
    m: [16, 33]
    n: [32, 47]
    k: [16, 21]
    with:
      - [{a: {offset: 1..16}}, {b: {offset: 1..16}}, {c: {offset: 1..16}}]
      - *usual-scalars
    sample: 500

  - name: leading-dimensions  # rows that share cache sets or pages, and strides past 16 bits
    <<: *orders
    m: [8, 32]
    n: [16, 32]
    k: [8, 32]
    with:
      - [{a: {pad: &pads [224, 992, 4064, 32736, 65504, 70001]}}, {b: {pad: *pads}}, {c: {pad: *pads}}]
      - *usual-scalars
    sample: 200

  - name: strides             # inner strides that are large, negative or zero
    <<: *orders
    with:
      - - {a: {step: [2, -1, -3, 0]}}
        - {b: {step: [2, -1, -3, 0]}}
        - {c: {step: [2, -1, -3]}}
        - {a: {step: 2}, b: {step: 3}, c: {step: -2}}
      - *shapes
      - *usual-scalars
    sample: 500

  - name: shared-rows         # rows that repeat, overlap or run backwards
    m: [5, 33]
    n: [7, 40]
    k: [3, 19]
    beta: [0, 1]
    with:
      - {a: {strides: &rows [[0, 1], [1, 1], [-41, 1], [1, -41], [0, 0]]}}
      - {b: {strides: *rows}}
      - {c: {strides: [[-41, 1], [1, -41]]}}
    sample: 120

  - name: batches             # strides between members, and members that share a or b
    <<: *layouts
    m: [1, 4, 17, 64]
    n: [1, 8, 35]
    k: [1, 16, 27]
    with:
      - - {batch: [1, 2, 3, 8, 33, 2x3, 3x1x2, 2x2x1x2x1x2]}
        - {batch: 6, a: {batch: [1, 2, 3]}}
        - {batch: 6, b: {batch: [1, 2, 3]}}
        - {batch: 4x6, a: {batch: [4x1, 1x6, 2x3]}, b: {batch: [4x6, 4x2, 1x1]}}
        - {batch: 5, a: {order: [[1, 0, 2], [2, 0, 1], [1, 2, 0]]}}
        - {batch: 5, b: {order: [[1, 0, 2], [2, 0, 1], [2, 1, 0]]}}
        - {batch: 2x3, c: {order: [[0, 2, 1, 3], [1, 0, 2, 3], [2, 3, 0, 1]]}}
      - *usual-scalars
    sample: 900

  - name: large-batches
    <<: *orders
    with:
      - [{batch: [3, 8], m: 130, n: 150, k: 140}, {batch: [257, 1025], m: 9, n: 17, k: 12}]
      - *usual-scalars
    sample: 24

  - name: long-axis           # 16-bit counters, and limits on a launch's size
    <<: *orders
    with:
      - - {m: [2^15+1, 2^16+3], n: [1, 3], k: 2}
        - {n: [2^15+1, 2^16+3], m: [1, 3], k: 2}
        - {k: [2^15+1, 2^16+3], m: [1, 3], n: 2}
        - {batch: [2^16+3, 257x257], m: 2, n: 3, k: 2}
      - *usual-scalars
    sample: 70

  - name: longer-axis         # 2^16 groups of 16 or 32
    dtype: f32
    c: {order: [row, col]}
    with:
      - {m: 2^21+5, n: 2, k: 1}
      - {m: 2, n: 2^21+5, k: 1}
      - {m: 1, n: 2, k: 2^21+5}

  - name: far-offsets         # offsets past 2^31 and 2^32, in bytes and in elements; few pages
    <<: *orders
    dtype: [f32, f32, f64, f16]
    with:
      - [{a: {pad: &far [4e7, 15e7, 2^30, 2^31-99, 2^32+1]}}, {b: {pad: *far}}, {c: {pad: *far}}]
      - - {m: 1, n: 1, k: 3}
        - {m: 3, n: 3, k: 3}
        - {m: 1, n: 17, k: 1}
        - {m: 17, n: 1, k: 2}
        - {m: 5, n: 6, k: 18}
        - {m: 19, n: 18, k: 17}
        - {m: 33, n: 35, k: 4}
      - [{beta: 0}, {beta: 1}]
    sample: 900

  - name: far-members         # the same, between members of a batch
    dtype: [f32, f16]
    batch: 5
    m: 3
    n: 4
    k: 4
    with:
      - {a: {strides: &members [[2^28+64, 4, 1], [2^29+64, 4, 1], [2^30+64, 4, 1], [2^32+64, 4, 1]]}}
      - {b: {strides: *members}}
      - {c: {strides: *members}}

  - name: data                # NaN and infinity, range, subnormals, one-signed sums, rounding ties
    <<: *layouts
    data: [special, special, wide, offset, ties, extreme]
    with: [*shapes, *usual-scalars]
    sample: 1200

  - name: special-tails       # a tail loaded whole and masked by zero spreads its neighbour's NaN
    <<: *orders
    dtype: [f32, f64]
    data: special
    with:
      - {m: 11, n: 13, k: 1..40}
      - {m: 2..20, n: 13, k: 11}
      - {m: 11, n: 2..20, k: 13}

  - name: subnormals          # alpha is 1, since a kernel may scale an operand first
    <<: *orders
    data: subnormal
    beta: [0, 1]
    with: *shapes
    sample: 150

  - name: large-data          # fast paths that give up range or NaN only at large sizes
    dtype: [f32, f64, f16, bf16]
    data: [special, wide, extreme]
    m: 521
    n: 515
    k: 517

  - name: mixed-types         # narrow inputs into a wide output, and inputs that differ
    <<: *orders
    data: [default, wide]
    with:
      - - {dtype: [f16, bf16], c: {dtype: f32}}
        - {dtype: f32, a: {dtype: [f16, bf16]}}
        - {dtype: f32, b: {dtype: [f16, bf16]}}
        - {dtype: f32, c: {dtype: [f16, bf16, f64]}}
        - {dtype: f64, c: {dtype: [f32, f16]}}
      - *shapes
      - *usual-scalars
    sample: 400

  - name: leftovers           # scratch memory that still holds an earlier call's NaNs
    <<: *orders
    disturb: true
    with: [*shapes, *usual-scalars]
    sample: 240

  - name: callers             # scratch memory shared between threads
    <<: *orders
    callers: [2, 4]
    with:
      - [{m: 9, n: 11, k: 13}, {m: 48, n: 50, k: 64}, {m: 1, n: 300, k: 200}, {m: 150, n: 140, k: 130}]
      - *usual-scalars
    sample: 32

  - name: huge                # dense operands past 2^31 and 2^32 bytes or elements
    tags: [huge]
    data: exact
    with:
      - {dtype: f32, m: 2^15+3, n: 2^14+5, k: 17}
      - {dtype: f32, m: 2^15+3, n: 9, k: 2^15+5}
      - {dtype: f16, m: 2^16+3, n: 2^15+5, k: 9}
