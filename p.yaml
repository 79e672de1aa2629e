format: 1
name: ops
source: ops.md
ops:
  - Identity
  - Relu: {only_after: [Conv]}
