format: 1
name: nnapi
title: 'ONNX Runtime 1.32, Android NNAPI'
source: 'onnxruntime/tools/mobile_helpers/nnapi_supported_ops.md in github.com/microsoft/onnxruntime at pypi:onnxruntime==1.32.0'
date: 'undated, read 2026-12-25'
falls_back: true
ops:
  - Abs
  - Add
  - AveragePool: partial
  - BatchNormalization
  - Cast
  - Clip
  - Concat
  - Conv: partial
  - DepthToSpace: partial
  - DequantizeLinear: partial
  - Div
  - Elu
  - Exp
  - Flatten
  - Floor
  - Gather: partial
  - Gemm: partial
  - GlobalAveragePool: partial
  - GlobalMaxPool: partial
  - Identity
  - LRN
  - LeakyRelu
  - Log
  - MatMul
  - Max
  - MaxPool: partial
  - Min
  - Mul
  - Neg
  - PRelu
  - Pad: partial
  - Pow
  - QLinearConv: partial
  - QLinearMatMul: partial
  - QuantizeLinear: partial
  - ReduceMean
  - Relu
  - Reshape
  - Resize: partial
  - Sigmoid
  - Sin
  - Slice
  - Softmax
  - Split: partial
  - Sqrt
  - Squeeze: partial
  - Sub
  - Tanh
  - Transpose
  - Unsqueeze: partial
  - com.microsoft.QLinearAdd: partial
  - com.microsoft.QLinearAveragePool: partial
  - com.microsoft.QLinearSigmoid: partial
