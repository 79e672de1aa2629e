"""The node cases of onnx that the executor does not pass, under their reasons."""

EXCLUSIONS = {
    "expects the very draws of one random generator, which the specification does not name": """
        test_bernoulli test_bernoulli_double test_bernoulli_seed""",
    "counts cells beyond the declared padding, unlike onnx's other ceil_mode cases and ONNX Runtime": """
        test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True""",
}
EXCLUDED = {name for names in EXCLUSIONS.values() for name in names.split()}

# Written out as its function body, the operator loses precision that these cases expect and its kernel keeps.
INEXACT_BODIES = ("test_logsoftmax_small_log_probability", "test_attention_4d_causal_fp16")
