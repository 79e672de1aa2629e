format: 1
name: nnapi
title: 'ONNX Runtime 1.32, Android NNAPI'
source: 'nnapi_supported_ops.md in pypi:onnxruntime==1.32.0, and the op builders in onnxruntime/core/providers/nnapi of github.com/microsoft/onnxruntime'
date: read 2026-12-29
falls_back: true
types: [float]
static_shapes: true
qdq: true
front_end: onnxruntime
ops:
  - Abs
  - Add: {types: [float, uint8]}
  - AveragePool: {types: [float, uint8], ranks: 4}
  - BatchNormalization
  - Cast: {types: [float, int32]}
  - Clip
  - Concat: {types: [float, uint8]}
  - Conv: {types: [float, int8, uint8], ranks: 4, constant_inputs: [input 1, input 2]}
  - DepthToSpace: {attributes: {mode: []}}
  - DequantizeLinear: {types: [uint8], constant_inputs: [input 1, input 2]}
  - Div
  - Elu
  - Exp
  - Flatten
  - Floor
  - Gather:
      - {constant_inputs: [input 1]}
      - {operand_types: {input 1: [int32]}}
  - Gemm:
      - {types: [float, uint8], constant_inputs: [input 1]}
      - {types: [float, uint8], attributes: {transB: {only: [1]}}}
  - GlobalAveragePool: {ranks: 4}
  - GlobalMaxPool: {ranks: 4}
  - Identity
  - LRN
  - LeakyRelu
  - Log
  - MatMul: {types: [float, uint8]}
  - Max
  - MaxPool: {types: [float, uint8], ranks: 4}
  - Min
  - Mul: {types: [float, uint8]}
  - Neg
  - PRelu
  - Pad: {attributes: {mode: [], pads: 0+}, constant_inputs: [input 1, input 2]}
  - Pow
  - QLinearConv: {types: [int8, uint8], ranks: 4, constant_inputs: [input 1, input 2, input 3, input 4, input 5, input 6, input 7, input 8]}
  - QLinearMatMul: {types: [uint8], constant_inputs: [input 1, input 2, input 4, input 5, input 6, input 7]}
  - QuantizeLinear: {constant_inputs: [input 1, input 2]}
  - ReduceMean
  - Relu
  - Reshape: {types: [float, uint8]}
  - Resize: {types: [float, uint8], ranks: 4}
  - Sigmoid
  - Sin
  - Slice
  - Softmax: {types: [float, uint8]}
  - Split: {constant_inputs: [input 1], restricted: true}  # the parts have one size
  - Sqrt
  - Squeeze: {constant_inputs: [input 1]}
  - Sub
  - Tanh
  - Transpose: {types: [float, uint8]}
  - Unsqueeze: {constant_inputs: [input 1]}
  - com.microsoft.QLinearAdd: {types: [uint8], constant_inputs: [input 1, input 2, input 4, input 5, input 6, input 7]}
  - com.microsoft.QLinearAveragePool: {types: [uint8], ranks: 4, constant_inputs: [input 1, input 2, input 3, input 4]}
  - com.microsoft.QLinearSigmoid: {types: [uint8], constant_inputs: [input 1, input 2, input 3, input 4]}
