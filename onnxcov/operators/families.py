"""Kernel families: operators that share their loops, so that the second costs less than the first."""

OTHER = "other"

_MEMBERS = {
    "unary": """Abs Acos Acosh Asin Asinh Atan Atanh BitwiseNot Ceil Cos Cosh Erf Exp Expm1 Floor IsInf
        IsNaN Log Log1p Neg Not Reciprocal Round Sign Sin Sinh Sqrt Tan Tanh""",
    "activation": """Affine Celu Clip Elu GeGLU Gelu HardSigmoid HardSwish ImageScaler LeakyRelu Mish
        ParametricSoftplus Relu Scale ScaledTanh Selu Shrink Sigmoid Softplus Softsign SwiGLU Swish
        ThresholdedRelu com.microsoft.BiasGelu com.microsoft.FastGelu com.microsoft.Gelu
        com.microsoft.QuickGelu""",
    "binary": "Add And BitShift BitwiseAnd BitwiseOr BitwiseXor Div Mod Mul Or Pow PRelu Sub Xor",
    "comparison": "Equal Greater GreaterOrEqual Less LessOrEqual Where",
    "variadic": "Max Mean Min Sum",
    "reduction": """ArgMax ArgMin CumProd CumSum LogCumSumExp ReduceL1 ReduceL2 ReduceLogSum
        ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare""",
    "softmax": "Hardmax LogSoftmax Softmax",
    "cast": "BitCast Cast CastLike",
    "constant": "Constant ConstantOfShape EyeLike OneHot Range",
    "shape": "Dropout Flatten Identity Reshape Shape Size Squeeze Unsqueeze",
    "movement": """CenterCropPad Concat Crop DepthToSpace DynamicSlice Expand Pad ReverseSequence Slice
        SpaceToDepth Split Tile Transpose Trilu com.microsoft.Trilu""",
    "indexing": """Compress Gather GatherElements GatherND NonZero Scatter ScatterElements ScatterND
        TensorScatter TopK Unique com.microsoft.GatherND""",
    "control": "If Loop Scan",
    "sequence": """ConcatFromSequence Optional OptionalGetElement OptionalHasElement SequenceAt
        SequenceConstruct SequenceEmpty SequenceErase SequenceInsert SequenceLength SequenceMap
        SplitToSequence""",
    "matmul": """Det Einsum Gemm GroupedMatMul MatMul com.microsoft.CDist com.microsoft.FusedGemm
        com.microsoft.FusedMatMul com.microsoft.Inverse com.microsoft.TransposeMatMul""",
    "convolution": """CausalConvWithState Col2Im Conv ConvTranspose DeformConv com.microsoft.FusedConv
        com.microsoft.CausalConvWithState""",
    "pooling": "AveragePool GlobalAveragePool GlobalLpPool GlobalMaxPool LpPool MaxPool MaxUnpool",
    "normalization": """BatchNormalization GroupNormalization InstanceNormalization LayerNormalization
        LpNormalization LRN MeanVarianceNormalization RMSNormalization SimplifiedLayerNormalization
        com.microsoft.EmbedLayerNormalization com.microsoft.SkipLayerNormalization
        com.microsoft.QEmbedLayerNormalization com.microsoft.SkipSimplifiedLayerNormalization""",
    "resampling": "AffineGrid GridSample Resize Upsample com.microsoft.GridSample",
    "detection": "MaxRoiPool NonMaxSuppression RoiAlign",
    "recurrent": "GRU LSTM RNN com.microsoft.DynamicQuantizeLSTM",
    "attention": """Attention LinearAttention RotaryEmbedding ai.onnx.preview.FlexAttention
        com.microsoft.Attention com.microsoft.GroupQueryAttention com.microsoft.MultiHeadAttention
        com.microsoft.QAttention com.microsoft.RotaryEmbedding""",
    "quantization": """DequantizeLinear DequantizePacked DynamicQuantizeLinear Pack QuantizeLinear Unpack
        com.microsoft.DequantizeLinear com.microsoft.QuantizeLinear""",
    "quantized": """ConvInteger MatMulInteger QLinearConv QLinearMatMul com.microsoft.DynamicQuantizeMatMul
        com.microsoft.MatMulIntegerToFloat com.microsoft.MatMulNBits com.microsoft.QGemm
        com.microsoft.QLinearAdd com.microsoft.QLinearAveragePool com.microsoft.QLinearConcat
        com.microsoft.QLinearGlobalAveragePool com.microsoft.QLinearLeakyRelu com.microsoft.QLinearMul
        com.microsoft.QLinearSigmoid com.microsoft.QLinearSoftmax com.microsoft.QLinearWhere
        com.microsoft.GatherBlockQuantized com.microsoft.MatMulBnb4 com.microsoft.QMoE""",
    "ml_features": """ai.onnx.ml.ArrayFeatureExtractor ai.onnx.ml.Binarizer ai.onnx.ml.CastMap
        ai.onnx.ml.CategoryMapper ai.onnx.ml.DictVectorizer ai.onnx.ml.FeatureVectorizer
        ai.onnx.ml.Imputer ai.onnx.ml.LabelEncoder ai.onnx.ml.Normalizer ai.onnx.ml.OneHotEncoder
        ai.onnx.ml.Scaler ai.onnx.ml.ZipMap""",
    "ml_linear": """ai.onnx.ml.LinearClassifier ai.onnx.ml.LinearRegressor ai.onnx.ml.SVMClassifier
        ai.onnx.ml.SVMRegressor""",
    "ml_trees": "ai.onnx.ml.TreeEnsemble ai.onnx.ml.TreeEnsembleClassifier ai.onnx.ml.TreeEnsembleRegressor",
    "random": "Bernoulli Multinomial RandomNormal RandomNormalLike RandomUniform RandomUniformLike",
    "signal": "BlackmanWindow DFT HammingWindow HannWindow MelWeightMatrix STFT",
    "text": """RegexFullMatch StringConcat StringNormalizer StringSplit TfIdfVectorizer
        com.microsoft.Tokenizer""",
    "training": """NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss ai.onnx.preview.training.Adagrad
        ai.onnx.preview.training.Adam ai.onnx.preview.training.Gradient ai.onnx.preview.training.Momentum""",
    OTHER: "ImageDecoder",
}
FAMILIES = {op: family for family, members in _MEMBERS.items() for op in members.split()}


def family_of(op: str) -> str:
    """The operator's family. Operators in `other` share nothing with each other."""
    return FAMILIES.get(op, OTHER)
