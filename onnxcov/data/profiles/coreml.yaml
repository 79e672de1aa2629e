format: 1
name: coreml
title: 'ONNX Runtime 1.32, Core ML (ML Program)'
source: 'onnxruntime/tools/mobile_helpers/coreml_supported_mlprogram_ops.md in github.com/microsoft/onnxruntime at pypi:onnxruntime==1.32.0'
date: 'undated, read 2026-12-25'
falls_back: true
ops:
  - Add
  - And: partial
  - ArgMax
  - AveragePool: partial
  - Cast
  - Ceil
  - Clip
  - Concat
  - Conv: partial
  - ConvTranspose: partial
  - Cos
  - DepthToSpace: partial
  - Div
  - Elu
  - Erf
  - Exp
  - GatherND: partial
  - Gelu
  - Gemm: partial
  - GlobalAveragePool: partial
  - GlobalMaxPool: partial
  - GridSample: partial
  - GroupNormalization
  - HardSigmoid
  - Identity
  - InstanceNormalization
  - LayerNormalization
  - LeakyRelu
  - MatMul: partial
  - Max
  - MaxPool: partial
  - Mul
  - PRelu
  - Pow: partial
  - Reciprocal: partial
  - ReduceMax
  - ReduceMean
  - ReduceSum
  - Relu
  - Reshape
  - Resize: partial
  - Round
  - Shape
  - Sigmoid
  - Sin
  - Slice: partial
  - Softmax
  - Softplus
  - Split: partial
  - Sqrt
  - Squeeze
  - Sub
  - Tanh
  - Tile: partial
  - Transpose
  - Unsqueeze
  - Where: partial
  - com.microsoft.FusedConv: partial
  - com.microsoft.QuickGelu: partial
