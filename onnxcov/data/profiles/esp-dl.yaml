# For models that are quantised already: a float Conv is blocked. Quantisation is symmetric. The converter, ESP-PPQ,
# fixes the inputs' sizes and simplifies the graph first. The kernels for quantising are in the source, and not in the
# table.
format: 1
name: esp-dl
title: Espressif ESP-DL
source: 'https://github.com/espressif/esp-dl/blob/12c0616de145b704e1149c474b9a1e852e631d67/operator_support_state.md'
date: '2026-07-30'
qdq: true
static_shapes: true
front_end:
  folds: static
  drops: [Identity, Dropout]
  fuses: [Conv+BatchNormalization]
ops:
  - Add: {types: [float, int16, int8], ranks: 0-4}
  - AveragePool: {types: [float, int16, int8], ranks: 3-4, attributes: {dilations: [1]}}
  - Clip: {types: [float, int16, int8]}
  - Concat: {types: [float, int16, int8]}
  - Conv:
      - {types: [int16, int8], ranks: 3-4, attributes: {group: [1]}}
      - {types: [int16, int8], ranks: 3-4, sizes: {W: {1: 1}}}
  - ConvTranspose: {types: [int16, int8], ranks: 3-4}
  - DepthToSpace: {types: [float, int16, int8]}
  - DequantizeLinear: {values: {x_zero_point: [0]}}
  - Div: {types: [float, int16, int8], ranks: 0-4}
  - Elu: {types: [float, int16, int8]}
  - Equal: {types: [int16, int8]}
  - Exp: {types: [float, int16, int8]}
  - Flatten: {types: [float, int16, int8]}
  - GRU: {types: [float, int16, int8]}
  - Gather: {types: [float, int16, int8]}
  - Gemm: {types: [int16, int8]}
  - GlobalAveragePool: {types: [float, int16, int8], ranks: 3-4}
  - Greater: {types: [int16, int8]}
  - GreaterOrEqual: {types: [int16, int8]}
  - HardSigmoid: {types: [float, int16, int8]}
  - HardSwish: {types: [float, int16, int8]}
  - LSTM: {types: [float, int16, int8]}
  - LayerNormalization: {types: [float, int16, int8]}
  - LeakyRelu: {types: [float, int16, int8]}
  - Less: {types: [int16, int8]}
  - LessOrEqual: {types: [int16, int8]}
  - Log: {types: [float, int16, int8]}
  - LogSoftmax: {types: [float, int16, int8], note: the result is float}
  - LpNormalization: {types: [float, int16, int8]}
  - MatMul: {types: [int16, int8], ranks: 0-4}
  - MaxPool: {types: [int16, int8], ranks: 3-4, attributes: {dilations: [1]}}
  - Mod: {types: [float, int16, int8], ranks: 0-4, attributes: {fmod: {only: [1]}}}
  - Mul: {types: [float, int16, int8], ranks: 0-4}
  - Neg: {types: [float, int16, int8]}
  - PRelu: {types: [float, int16, int8]}
  - Pad: {types: [float, int16, int8], attributes: {mode: {not: [wrap]}}}
  - Pow: {types: [float, int16, int8], ranks: 0-4}
  - QuantizeLinear: {values: {y_zero_point: [0]}}
  - RMSNormalization: {types: [float, int16, int8]}
  - ReduceL1: {types: [float, int16, int8], ranks: 0-4}
  - ReduceL2: {types: [float, int16, int8], ranks: 0-4}
  - ReduceLogSum: {types: [float, int16, int8], ranks: 0-4}
  - ReduceLogSumExp: {types: [float, int16, int8], ranks: 0-4}
  - ReduceMax: {types: [float, int16, int8], ranks: 0-4}
  - ReduceMean: {types: [float, int16, int8], ranks: 0-4}
  - ReduceMin: {types: [float, int16, int8], ranks: 0-4}
  - ReduceProd: {types: [float, int16, int8], ranks: 0-4}
  - ReduceSum: {types: [float, int16, int8], ranks: 0-4}
  - ReduceSumSquare: {types: [float, int16, int8], ranks: 0-4}
  - Relu: {types: [float, int16, int8]}
  - Reshape: {types: [float, int16, int8]}
  - Resize: {types: [int8], ranks: 3-4, attributes: {mode: [nearest, linear], antialias: [], coordinate_transformation_mode: {not: [tf_crop_and_resize]}}}
  - ReverseSequence: {types: [int16, int8]}
  - ScatterND: {types: [float, int16, int8], attributes: {reduction: [add, mul, max, min]}}
  - Sigmoid: {types: [float, int16, int8]}
  - Slice: {types: [float, int16, int8]}
  - Softmax: {types: [float, int16, int8], note: the result is float}
  - SpaceToDepth: {types: [float, int16, int8]}
  - Split: {types: [float, int16, int8]}
  - Sqrt: {types: [float, int16, int8]}
  - Squeeze: {types: [float, int16, int8]}
  - Sub: {types: [float, int16, int8], ranks: 0-4}
  - Swish: {types: [float, int16, int8]}
  - Tanh: {types: [float, int16, int8]}
  - Transpose: {types: [float, int16, int8]}
  - Unsqueeze: {types: [float, int16, int8]}
