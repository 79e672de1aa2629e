format: 1
name: coreml-nn
title: 'ONNX Runtime 1.32, Core ML (NeuralNetwork)'
source: 'coreml_supported_neuralnetwork_ops.md in pypi:onnxruntime==1.32.0, and the op builders in onnxruntime/core/providers/coreml of github.com/microsoft/onnxruntime'
date: read 2026-12-29
falls_back: true
ranks: 0-5
front_end: onnxruntime
ops:
  - Add
  - ArgMax
  - AveragePool: {ranks: 4}
  - BatchNormalization: {ranks: 4, attributes: {spatial: []}, constant_inputs: [input 1, input 2, input 3, input 4], absent: [output 1]}
  - Cast
  - Clip
  - Concat
  - Conv: {ranks: 3-4, constant_inputs: [input 1, input 2]}
  - DepthToSpace: {attributes: {mode: []}}
  - Div
  - Flatten
  - Gather: {types: [float, int64], ranks: {data: 0-5, input 1: 1-5}}
  - Gemm: {constant_inputs: [input 1]}
  - GlobalAveragePool: {ranks: 4}
  - GlobalMaxPool: {ranks: 4}
  - LRN
  - LeakyRelu
  - MatMul: {constant_inputs: [input 1]}
  - MaxPool: {ranks: 4}
  - Mul
  - PRelu: {constant_inputs: [input 1], broadcasting: vector}
  - Pad: {versions: 11+, types: [float], attributes: {mode: []}, values: {pads: 0+}, constant_inputs: [input 2, input 3], ranks: 2-5, restricted: true}  # it pads only the last two axes and needs constant_value given
  - Pow: {operand_types: {input 0: [float], input 1: [float]}}
  - Reciprocal
  - ReduceSum
  - Relu
  - Reshape
  - Resize:
      - {ranks: 4, attributes: {coordinate_transformation_mode: {only: [asymmetric]}, mode: [], nearest_mode: {only: [floor]}, exclude_outside: []}, constant_inputs: [input 2, input 3]}
      - {ranks: 4, attributes: {coordinate_transformation_mode: {only: [asymmetric]}, mode: {only: [linear]}, exclude_outside: []}, constant_inputs: [input 2, input 3]}
  - Shape: {attributes: {start: [], end: []}}
  - Sigmoid
  - Slice: {constant_inputs: [input 1, input 2, input 3, input 4]}
  - Softmax
  - Split: {constant_inputs: [input 1]}
  - Sqrt
  - Squeeze
  - Sub
  - Tanh
  - Transpose
