format: 1
name: coreml-nn
title: 'ONNX Runtime 1.32, Core ML (NeuralNetwork)'
source: 'onnxruntime/tools/mobile_helpers/coreml_supported_neuralnetwork_ops.md in github.com/microsoft/onnxruntime at pypi:onnxruntime==1.32.0'
date: 'undated, read 2026-12-25'
falls_back: true
ops:
  - Add
  - ArgMax
  - AveragePool: partial
  - BatchNormalization
  - Cast
  - Clip
  - Concat
  - Conv: partial
  - DepthToSpace: partial
  - Div
  - Flatten
  - Gather: partial
  - Gemm: partial
  - GlobalAveragePool: partial
  - GlobalMaxPool: partial
  - LRN
  - LeakyRelu
  - MatMul: partial
  - MaxPool: partial
  - Mul
  - PRelu: partial
  - Pad: partial
  - Pow: partial
  - Reciprocal
  - ReduceSum
  - Relu
  - Reshape
  - Resize: partial
  - Shape: partial
  - Sigmoid
  - Slice: partial
  - Softmax
  - Split: partial
  - Sqrt
  - Squeeze
  - Sub
  - Tanh
  - Transpose
