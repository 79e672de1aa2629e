format: 1
name: coreml
title: 'ONNX Runtime 1.32, Core ML (ML Program)'
source: 'coreml_supported_mlprogram_ops.md in pypi:onnxruntime==1.32.0, and the op builders in onnxruntime/core/providers/coreml of github.com/microsoft/onnxruntime'
date: read 2026-12-29
falls_back: true
ranks: 0-5
front_end: onnxruntime
ops:
  - Add
  - And
  - ArgMax
  - AveragePool: {ranks: 4}
  - BatchNormalization: {ranks: 4, attributes: {spatial: []}, constant_inputs: [input 1, input 2, input 3, input 4], absent: [output 1]}
  - Cast
  - Ceil
  - Clip
  - Concat
  - Conv: {ranks: 3-4, constant_inputs: [input 2]}
  - ConvTranspose: {attributes: {auto_pad: [VALID], output_shape: [], output_padding: []}, constant_inputs: [input 1, input 2]}
  - Cos
  - DepthToSpace:
      - {attributes: {mode: []}}
      - {static_shapes: true}
  - Div
  - Elu
  - Erf
  - Exp
  - Gather: {types: [float, float16, int64], ranks: {data: 0-5, input 1: 1-5}}
  - GatherND: {attributes: {batch_dims: []}}
  - Gelu
  - Gemm: {constant_inputs: [input 1]}
  - GlobalAveragePool: {ranks: 4}
  - GlobalMaxPool: {ranks: 4}
  - GridSample:
      - {ranks: 4, attributes: {mode: [linear, bilinear], padding_mode: [border]}}
      - {ranks: 4, attributes: {mode: [linear, bilinear], align_corners: {only: [1]}}}
  - GroupNormalization
  - HardSigmoid
  - Identity
  - InstanceNormalization
  - LayerNormalization
  - LeakyRelu
  - MatMul
  - Max
  - MaxPool: {ranks: 4}
  - Mul
  - PRelu
  - Pad:
      - {versions: 11+, types: [float, float16], attributes: {mode: []}, values: {pads: 0+}, constant_inputs: [input 2, input 3]}
      - {versions: 11+, types: [float, float16], attributes: {mode: [reflect]}, values: {pads: 0+}, constant_inputs: [input 2, input 3], restricted: true}  # it reflects only along the last two axes and by less than their size
  - Pow: {operand_types: {input 0: [float], input 1: [float]}}
  - Reciprocal
  - ReduceMax
  - ReduceMean
  - ReduceSum
  - Relu
  - Reshape
  - Resize: {restricted: true}  # only some combinations of mode and scale
  - Round
  - Shape
  - Sigmoid
  - Sin
  - Slice: {constant_inputs: [input 1, input 2, input 3, input 4]}
  - Softmax
  - Softplus
  - Split: {constant_inputs: [input 1]}
  - Sqrt
  - Squeeze
  - Sub
  - Tanh
  - Tile
  - Transpose
  - Unsqueeze
  - Where: {types: [float, float16]}
  - com.microsoft.FusedConv: {ranks: 3-4, attributes: {activation: [Relu, Sigmoid, Tanh, LeakyRelu, Clip, HardSigmoid]}, constant_inputs: [input 2]}
  - com.microsoft.QuickGelu
