"""Tiny random models of the Llama family, and their logits in float64."""

import math

import numpy as np

import support

TINY = {
    "model_type": "llama",
    "num_hidden_layers": 2,
    "hidden_size": 72,
    "intermediate_size": 200,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "head_dim": 32,
    "vocab_size": 203,
    "max_position_embeddings": 2048,
    "rms_norm_eps": 1e-2,
    "rope_theta": 500.0,
    "rope_scaling": {
        "rope_type": "llama3",
        "factor": 8.0,
        "low_freq_factor": 1.0,
        "high_freq_factor": 4.0,
        "original_max_position_embeddings": 64,
    },
    "tie_word_embeddings": False,
}


def random_tensors(settings, dtype):
    hidden, inner, d = settings["hidden_size"], settings["intermediate_size"], settings["head_dim"]
    queries, keys = settings["num_attention_heads"] * d, settings["num_key_value_heads"] * d
    shapes = {"model.embed_tokens": (settings["vocab_size"], hidden), "model.norm": (hidden,)}
    if not settings["tie_word_embeddings"]:
        shapes["lm_head"] = shapes["model.embed_tokens"]
    layer = {
        "input_layernorm": (hidden,),
        "self_attn.q_proj": (queries, hidden),
        "self_attn.k_proj": (keys, hidden),
        "self_attn.v_proj": (keys, hidden),
        "self_attn.o_proj": (hidden, queries),
        "post_attention_layernorm": (hidden,),
        "mlp.gate_proj": (inner, hidden),
        "mlp.up_proj": (inner, hidden),
        "mlp.down_proj": (hidden, inner),
    }
    for index in range(settings["num_hidden_layers"]):
        shapes |= {f"model.layers.{index}.{name}": shape for name, shape in layer.items()}
    tensors = {}
    for seed, (name, shape) in enumerate(shapes.items()):
        noise = support.random_array(shape, "float32", seed)
        values = 1 + noise / 4 if len(shape) == 1 else noise / math.sqrt(shape[1])
        tensors[f"{name}.weight"] = support.rounded(values, dtype)
    return tensors


def frequency(settings, pair):
    plain = settings["rope_theta"] ** (-2 * pair / settings["head_dim"])
    rope = settings["rope_scaling"]
    if not rope:
        return plain
    turns = rope["original_max_position_embeddings"] / (2 * math.pi / plain)
    kept = (turns - rope["low_freq_factor"]) / (rope["high_freq_factor"] - rope["low_freq_factor"])
    kept = min(max(kept, 0), 1)
    return kept * plain + (1 - kept) * plain / rope["factor"]


def logits(settings, tensors, tokens, dtype=None):
    """Those after each token. With a `dtype`, each operation rounds to it, as PyTorch's would."""
    count, d = len(tokens), settings["head_dim"]
    group = settings["num_attention_heads"] // settings["num_key_value_heads"]
    angles = np.outer(range(count), [frequency(settings, pair) for pair in range(d // 2)])

    def kept(x):
        return support.rounded(x, dtype).astype(np.float64) if dtype else x

    def linear(x, name):
        return kept(x @ tensors[f"{name}.weight"].T)

    def norm(x, name):
        rms = np.sqrt((x * x).mean(-1, keepdims=True) + settings["rms_norm_eps"])
        return kept(kept(x / rms) * tensors[f"{name}.weight"])

    def rotated(x):
        turned = (x[..., : d // 2] + 1j * x[..., d // 2 :]) * np.exp(1j * angles)
        return kept(np.concatenate([turned.real, turned.imag], -1))

    x = tensors["model.embed_tokens.weight"][tokens].astype(np.float64)
    for index in range(settings["num_hidden_layers"]):
        at = f"model.layers.{index}"
        h = norm(x, f"{at}.input_layernorm")
        q, k, v = (
            linear(h, f"{at}.self_attn.{part}_proj").reshape(count, -1, d).swapaxes(0, 1)
            for part in "qkv"
        )
        scores = rotated(q) @ rotated(k).repeat(group, 0).swapaxes(1, 2) / math.sqrt(d)
        weights = np.tril(np.exp(scores))
        attended = kept(kept(weights / weights.sum(-1, keepdims=True)) @ v.repeat(group, 0))
        x = kept(x + linear(attended.swapaxes(0, 1).reshape(count, -1), f"{at}.self_attn.o_proj"))
        h = norm(x, f"{at}.post_attention_layernorm")
        gate, up = linear(h, f"{at}.mlp.gate_proj"), linear(h, f"{at}.mlp.up_proj")
        x = kept(x + linear(kept(kept(gate / (1 + np.exp(-gate))) * up), f"{at}.mlp.down_proj"))
    head = "model.embed_tokens" if settings["tie_word_embeddings"] else "lm_head"
    return linear(norm(x, "model.norm"), head)
