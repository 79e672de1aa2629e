"""Builds an architecture with few, narrow layers and random weights, and example inputs for it."""

import inspect
import re

import torch
import transformers
from transformers.models.auto import modeling_auto

from scripts.modern.catalogue import Architecture

MAX_PARAMETERS = 12_000_000
EXAMPLE_SIZES = {"batch": 2, "sequence": 7, "target": 5, "samples": 3200, "frames": 40}
VOCABULARY = 256

# The most that a config's setting may be, by its name.
_LIMITS = {
    r"(\w+_)?(num_hidden_layers|n_layers?)|(num_)?(encoder_|decoder_)?layers": 1,
    r"(\w+_)?num_key_value_heads|num_experts_per_tok|moe_topk|moe_k": 2,
    r"(\w+_)?(attention_heads|num_heads|n_heads?)|(num|n|moe_num)_(local_|routed_)?experts": 4,
    r"head_dim|d_kv|d_head|rotary_dim|kv_channels": 16,
    r"(\w+_)?(hidden_size|intermediate_size|ffn_dim|embed_dim|hidden_dim|projection_dim)|d_model|d_ff|d_inner|"
    r"dim|dff|emb_dim|n_embd|mlp_dim|embedding_size|projection_size|image_size": 64,
    r"max_position_embeddings|n_positions|max_seq_len": 128,
    r"(\w+_)?vocab_size": VOCABULARY,
}
_PER_LAYER = ("layer_types", "mlp_layer_types", "layers_block_type", "no_rope_layers")


def build(architecture: Architecture) -> torch.nn.Module:
    torch.manual_seed(0)
    if architecture.task == "diffusion":
        import diffusers

        model = getattr(diffusers, architecture.model)(**architecture.config)
    else:
        model = _from_transformers(architecture)
    _vary_constant_parameters(model)
    return model.eval()


def _from_transformers(architecture: Architecture) -> torch.nn.Module:
    is_language = architecture.task == "language"
    classes = (
        modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES if is_language else modeling_auto.MODEL_MAPPING_NAMES
    )
    kind = getattr(transformers, architecture.model or classes[architecture.name])
    settings = _overridden(_narrowed(kind.config_class().to_dict()), architecture.config)
    # The default loops over the experts that the example happens to choose, which a trace would keep.
    config = kind.config_class.from_dict(settings, experts_implementation="batched_mm")
    with torch.device("meta"):
        if (count := kind(config).num_parameters()) > MAX_PARAMETERS:
            raise ValueError(f"{count:,} parameters; narrow its config")
    return kind(config)


def _narrowed(settings: dict) -> dict:
    narrow = {key: _narrowed_value(key, value) for key, value in settings.items()}
    if settings.get("num_key_value_heads", 0) == settings.get("num_attention_heads"):
        narrow["num_key_value_heads"] = narrow["num_attention_heads"]
    lists = {key: list(dict.fromkeys(settings[key])) for key in _PER_LAYER if settings.get(key)}
    if lists:  # one layer of each kind
        depth = narrow["num_hidden_layers"] = max(map(len, lists.values()))
        narrow |= {key: (kinds * depth)[:depth] for key, kinds in lists.items()}
    if "stage_names" in settings and "num_hidden_layers" in settings:
        narrow |= {"out_features": None, "out_indices": None}
    return narrow


def _narrowed_value(key: str, value: object) -> object:
    if isinstance(value, dict) and key.endswith("config"):
        return _narrowed(value)
    if key == "depths":
        return [1] * len(value)
    if key in ("hidden_sizes", "conv_dim") and value:
        return [16 * (1 + place // 2) for place in range(len(value))]
    if type(value) is not int:
        return value
    if re.search(r"token_(id|index)$", key):
        return value if value < VOCABULARY else 2
    return min([value, *(most for pattern, most in _LIMITS.items() if re.fullmatch(pattern, key))])


def _overridden(settings: dict, overrides: dict) -> dict:
    for key, value in overrides.items():
        is_nested = isinstance(value, dict) and isinstance(settings.get(key), dict)
        settings[key] = _overridden(settings[key], value) if is_nested else value
    return settings


def _vary_constant_parameters(model: torch.nn.Module) -> None:
    """Exporters merge equal tensors and drop a bias of zeros, which no trained model allows them."""
    statistics = (tensor for name, tensor in model.named_buffers() if ".running_" in name)
    for tensor in (*model.parameters(), *statistics):
        if tensor.is_floating_point() and tensor.numel() and tensor.min() == tensor.max():
            tensor.data += torch.randint(-2, 3, tensor.shape) / 32  # few values, which compress well


def input_shapes(architecture: Architecture, model: torch.nn.Module) -> dict[str, list[int | str]]:
    if architecture.inputs:
        return architecture.inputs
    vision = getattr(model.config, "vision_config", model.config)
    side = getattr(vision, "image_size", None) or 64
    known = {
        "input_ids": ["batch", "sequence"],
        "pixel_values": ["batch", 3, *([side, side] if isinstance(side, int) else side)],
        "input_values": ["batch", "samples"],
        "decoder_input_ids": ["batch", "target"],
    }
    takes = inspect.signature(model.forward).parameters
    shapes = {name: shape for name, shape in known.items() if name in takes}
    if "input_ids" in shapes and "attention_mask" in takes:
        shapes["attention_mask"] = shapes["input_ids"]
    return shapes


def example_inputs(shapes: dict[str, list[int | str]]) -> dict[str, torch.Tensor]:
    def example(name: str, sizes: list[int]) -> torch.Tensor:
        if name.endswith(("mask", "labels")):
            tensor = torch.ones(sizes, dtype=torch.int64)
            tensor.view(-1)[0] = name.endswith("labels")  # a mask of ones alone may be optimised away
            return tensor
        is_token = name.endswith(("input_ids", "bbox", "codes"))
        return torch.randint(4, 12, sizes) if is_token else torch.rand(sizes)

    return {name: example(name, [EXAMPLE_SIZES.get(d, d) for d in shape]) for name, shape in shapes.items()}
