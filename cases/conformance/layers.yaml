anchors:
  - &types [f32, f32, f32, f64, f16, bf16]
  - &floats [f32, f64, f16, bf16, f8e4m3]
  - &recipes [special, wide, subnormal, offset, ties, extreme]
  - &layout {order: [row, row, col], pad: [0, 3], step: [1, 1, 1, -1], offset: [0, 1]}
  - &heads {order: [row, col, [0, 2, 1, 3]], pad: [0, 3], offset: [0, 1]}
  - &channels {order: [row, [0, 2, 3, 1]], pad: [0, 1], offset: [0, 1]}
  - &rows [softmax, rms_norm, layer_norm]
  - &far [15e7, 2^30, 2^32+1]

defaults: {tags: [conformance], dtype: *types}

cases:
  - name: row-lengths         # each tail of each vector width, and of each group of threads
    op: *rows
    shape: [3x0..70, 2x127..129, 2x255..257, 2x1023..1025, 2x4095..4097, 0x5, 7, 2x3x33, 33x2x1x5]
    x: *layout
    y: *layout
    sample: 450

  - name: row-data            # a bare exp overflows, one-pass variance cancels, a row is constant
    op: *rows
    dtype: *floats
    shape: [5x1, 9x2, 6x16, 4x37, 3x300]
    data: *recipes

  - name: row-long            # a vocabulary, and more rows than a launch has groups
    op: *rows
    dtype: [f32, f16]
    shape: [2x2^17+3, 2^16+3x3, 130x1031]

  - name: row-mixed-types
    dtype: [f16, bf16]
    shape: 5x200
    with:
      - {op: *rows, y: {dtype: f32}}
      - {op: [rms_norm, layer_norm], scale: {dtype: f32}}

  - name: softmax-masks       # the mask's edge against each tile's, and rows that see nothing
    op: softmax
    shape: [1x1, 1x9, 5x5, 7x20, 20x7, 2x33x33, 3x2x17x70, 130x130]
    scale: [1, 0.125, -2, 0.7]
    data: [default, default, special, offset]
    x: {order: [row, col]}
    with: [{is_causal: false}, {is_causal: true, past: [0, 0, 1, 13, -2]}]
    sample: 350

  - name: huge-scores         # scale * x fused with the subtraction of its own rounded maximum
    dtype: [f32, f64]
    with:
      - {op: softmax, scale: 0.3, x: {values: [[1e10, 3, 7], [-1e30, -1e30, -1e30]]}}
      - {op: attention, scale: 0.3, q: {values: [[[[1e5]]]]}, k: {values: [[[[1e5], [1]]]]}, v: {values: [[[[1], [2]]]]}}

  - name: norm-parameters     # epsilon inside the root, and weights with strides of their own
    op: [rms_norm, layer_norm]
    shape: [4x5, 3x67]
    epsilon: [1e-12, 1e-6, 1e-2, 1]
    data: [default, wide]
    scale: {step: [1, 2, -1, 0], offset: [0, 1]}
    sample: 60

  - name: rope                # both pairings, each tail, partly turned heads
    op: rope
    interleaved: [false, true]
    x: {order: [row, col], pad: [0, 3], offset: [0, 1]}
    y: {order: [row, col], pad: [0, 1]}
    cos: {pad: [0, 5], order: [row, col]}
    sin: {pad: [0, 2]}
    with:
      - {shape: [1x2..70+2, 5x2..70+2, 2x3x7x64, 2x17x128, 3x256, 0x4]}
      - {shape: [2x5x33, 3x64, 2x4x80], rotary_embedding_dim: [2, 16, 32]}
    sample: 400

  - name: rope-data-and-length
    op: rope
    interleaved: [false, true]
    with:
      - {dtype: *floats, shape: 2x5x36, data: *recipes}
      - {dtype: [f16, bf16], shape: 2x5x64, cos: {dtype: f32}, sin: {dtype: f32}}
      - {dtype: f32, shape: [2^16+3x4, 2^16+3x1x4, 8x130x128]}
      - {dtype: f32, shape: 1x4x33x64, x: {order: [0, 2, 1, 3]}}

  - name: attention           # lengths against tiles and the mask's edge, grouped heads, layouts
    op: attention
    q_sequence_length: [1, 2, 3, 7, 8, 16, 17, 33]
    kv_sequence_length: [0, 1, 2, 5, 15..17, 31..33, 63..65]
    head_size: [1, 4, 16, 24, 33, 64]
    q: *heads
    k: *heads
    v: *heads
    y: *heads
    with:
      - [{}, {is_causal: true}, {is_causal: true, past: [1, 16, 31, -2]}]
      - [{}, {batch_size: 2, q_num_heads: 2}, {q_num_heads: 4, kv_num_heads: [1, 2]}, {batch_size: 2, q_num_heads: 6, kv_num_heads: 2}]
      - [{}, {scale: [1, -0.3]}, {v_head_size: [3, 40]}]
    sample: 700

  - name: attention-blocks    # several blocks of keys under a running maximum; decode and prefill
    op: attention
    head_size: [64, 80, 128]
    with:
      - {q_sequence_length: [1, 4], kv_sequence_length: [255..257, 1025, 4099], q_num_heads: 2, kv_num_heads: 1}
      - {q_sequence_length: 3, kv_sequence_length: 515, is_causal: true, past: 512}
      - {q_sequence_length: 130, kv_sequence_length: 130, is_causal: [false, true]}
      - {q_sequence_length: 261, kv_sequence_length: 261, is_causal: true, head_size: 16}
      - {q_sequence_length: 2, kv_sequence_length: 40, head_size: [192, 576], v_head_size: [128, 512]}
    sample: 70

  - name: attention-data      # scores that overflow a bare exp, flat and one-hot weights
    op: attention
    dtype: *floats
    q_sequence_length: 5
    kv_sequence_length: [7, 300]
    head_size: 32
    is_causal: [false, true]
    data: *recipes

  - name: attention-mixed-types
    op: attention
    q_sequence_length: 3
    kv_sequence_length: [9, 300]
    head_size: 64
    with:
      - {dtype: f32, k: {dtype: f16}, v: {dtype: f16}}
      - {dtype: f32, k: {dtype: f8e4m3}, v: {dtype: f8e4m3}}
      - {dtype: [f16, bf16], y: {dtype: f32}}

  - name: attention-long
    op: attention
    dtype: f32
    head_size: 4
    with:
      - {q_sequence_length: 1, kv_sequence_length: 2^16+3}
      - {q_sequence_length: 2^16+3, kv_sequence_length: 2}
      - {q_sequence_length: 1, kv_sequence_length: 2, batch_size: 257, q_num_heads: 257}

  - name: conv2d              # borders under each stride, padding and dilation, in both layouts
    op: conv2d
    kernel_shape: [1, 3, 3, 2, 5, 1x3, 3x1]
    strides: [1, 1, 2, 3, 1x2]
    pads: [0, 1, 2, 0x1, 1x0x2x3]
    dilations: [1, 1, 2, 2x1]
    x: *channels
    w: *channels
    y: *channels
    with:
      - {shape: [1x1x9x9, 2x3x10x17, 1x5x9x33, 1x17x11x9], m: [1, 4, 17]}
      - {shape: [1x6x9x12, 2x12x10x9], m: [6, 12], group: [2, 3, 6]}
    sample: 800

  - name: conv2d-layers       # the shapes for which libraries have kernels of their own
    op: conv2d
    dtype: [f32, f16]
    x: {order: [row, [0, 2, 3, 1]]}
    with:
      - {shape: 1x3x64x61, m: 16, kernel_shape: 7, strides: 2, pads: 3}
      - {shape: 2x32x14x14, m: 32, kernel_shape: 3, pads: 1}
      - {shape: 1x130x7x7, m: 70}
      - {shape: 1x32x29x28, m: 32, kernel_shape: 3, pads: 1, group: 32, strides: [1x1, 2x2]}
      - {shape: 1x3x32x48, m: 20, kernel_shape: 16, strides: 16}
      - {shape: [1x2x1x2^16+3, 1x2x2^16+3x1, 2^16+3x1x1x2], m: 2}
      - {shape: [0x3x4x4, 1x0x4x4, 1x3x1x1], m: [0, 2], kernel_shape: 3, pads: 1}

  - name: conv2d-data
    op: conv2d
    dtype: *floats
    shape: 1x5x8x19
    m: 3
    kernel_shape: 3
    pads: 1
    data: *recipes

  - name: layers-far          # offsets past 2^31 and 2^32
    dtype: f32
    with:
      - {op: [softmax, rms_norm, layer_norm, rope], shape: 5x18, with: [{x: {pad: *far}}, {y: {pad: *far}}]}
      - {op: attention, q_length: 3, kv_length: 5, head_size: 8, with: [{k: {pad: *far}}, {v: {pad: *far}}, {y: {pad: *far}}]}
      - {op: conv2d, shape: 1x2x3x5, m: 2, kernel_shape: 2, with: [{x: {pad: *far}}, {y: {pad: *far}}]}

  - name: layers-state        # leftovers from earlier calls, and several callers
    dtype: [f32, f16]
    with:
      - - {op: [softmax, rms_norm, layer_norm, rope], shape: 50x190}
        - {op: attention, q_length: 19, kv_length: 45, head_size: 24, is_causal: true}
        - {op: conv2d, shape: 1x5x13x11, m: 7, kernel_shape: 3, pads: 1}
      - [{disturb: true}, {callers: 4}]
