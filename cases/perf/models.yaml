# Layers of well-known models, with the sizes in their published configurations. Decode is one
# token, and prefill is 128.
cases:
  - name: llama-3-8b-decode-projection
    tags: [decode]
    op: matmul
    m: 4096
    k: 4096
    n: 1
    a: {dtype: [f16, bf16, q8_0, q4_0, q4_K, q6_K]}
    b: {order: col}
    c: {order: col}

  - name: llama-3.2-1b-prefill-projection
    tags: [prefill]
    op: matmul
    m: 2048
    k: 2048
    n: 128
    a: {dtype: [f32, f16, bf16, q8_0, q4_K]}
    b: {order: col}
    c: {order: col}

  - name: llama-3-8b-decode
    tags: [decode]
    with:
      - {op: attention, dtype: f16, heads: 32, kv_heads: 8, q_length: 1, kv_length: 2048, head_size: 128}
      - {op: rms_norm, shape: 1x4096}
      - {op: swiglu, shape: 1x14336}
      - {op: [softmax, argmax], shape: 1x128256}

  - name: llama-3-8b-prefill
    tags: [prefill]
    with:
      - {op: attention, dtype: f16, heads: 32, kv_heads: 8, q_length: 128, kv_length: 128, head_size: 128, causal: true}
      - {op: [rms_norm, add], shape: 128x4096}
      - {op: rope, shape: 32x128x128}
      - {op: swiglu, shape: 128x14336}

  - name: gpt-2-prefill
    tags: [prefill]
    with:
      - {op: matmul, m: 128, k: 768, n: 3072}
      - {op: layer_norm, shape: 128x768}
      - {op: gelu, shape: 128x3072}
      - {op: gather, shape: 50257x768, count: 128}

  - name: resnet-50
    op: conv2d
    with:
      - {shape: 1x64x56x56, m: 64, kernel_shape: 3, pads: 1}
      - {shape: 1x1024x14x14, m: 256}
