# What ONNX Runtime does at the basic level of optimisation, before it shares nodes out among providers.
# Read 2026-12-29 in onnxruntime/core/optimizer/graph_transformer_utils.cc of github.com/microsoft/onnxruntime.
folds: true
never_folds: [DequantizeLinear]  # kept, for providers that run QDQ groups
drops: [Identity, Dropout, Cast, CastLike, Expand, Slice]
# Only what its CPU provider has no kernel for either (in 1.32); the rest falls back whole.
expands: [Bernoulli, CastLike, CenterCropPad, GroupNormalization, HardSwish, Mish, NegativeLogLikelihoodLoss,
  SequenceMap, SoftmaxCrossEntropyLoss, Swish]
fuses:
  - Gelu
  - LayerNormalization
  - Conv+BatchNormalization
  - Pad:
      only_before: [Conv, MaxPool, AveragePool]
      attributes: {mode: [], pads: 0+, value: [0]}
      constant_inputs: [input 1, input 2]
      absent: [input 3]
