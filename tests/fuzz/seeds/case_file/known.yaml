known:
  - {reason: r, backend: b*, version: [1, 2], case: {op: matmul, k: 1..4}, except: {beta: 0}, fails: [crash, range], sometimes: true}
  - {reason: r, backend: b, skip: true}
