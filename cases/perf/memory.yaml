# Ops that can only be as fast as memory.
cases:
  - name: streaming
    op: [copy, add, exp, sum]
    shape: 2048x4096

  - name: transpose
    op: copy
    shape: 2048x4096
    axes: [1, 0]

  - name: cast
    op: copy
    shape: 2048x4096
    y: {dtype: f16}
