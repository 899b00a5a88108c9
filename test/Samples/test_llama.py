"""samples/llama: whole models against independent references, and what it refuses."""

import importlib
import json
import os
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

import llama_reference
import support
import tirxc
from llama_reference import TINY

FOLDER = support.SAMPLES / "llama"
sys.path.append(str(FOLDER))
Checkpoint = importlib.import_module("checkpoint").Checkpoint
parse_config = importlib.import_module("config").parse_config
Decoder = importlib.import_module("decoder").Decoder
Pages = importlib.import_module("pages").Pages
Weights = importlib.import_module("weights").Weights
devices = importlib.import_module("devices")

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
#: Heads that TMA can load, one for each KV head, and no scaling of RoPE.
TIED = TINY | {
    "num_attention_heads": 2,
    "head_dim": 64,
    "hidden_size": 128,
    "intermediate_size": 1160,
    "rope_scaling": None,
    "tie_word_embeddings": True,
}
SHALLOW = TIED | {"num_hidden_layers": 1, "tie_word_embeddings": False}
MODELS = {"bfloat16": TINY, "float16": TIED}
CASES = [
    ("sm_90a", "float16"),
    ("sm_100a", "bfloat16"),
    pytest.param("sm_90a", "bfloat16", marks=pytest.mark.slow),
    pytest.param("sm_100a", "float16", marks=pytest.mark.slow),
    *(pytest.param("gpu", dtype, marks=pytest.mark.gpu) for dtype in MODELS),
]

pytestmark = pytest.mark.filterwarnings("ignore:.*this load cannot use TMA")


@pytest.fixture(autouse=True)
def compiler(monkeypatch):
    monkeypatch.setenv("TIRXC", str(support.TIRXC))


@pytest.fixture
def checked(monkeypatch):
    """Each kernel also passes `check`, on the arguments of its first simulated launch."""
    compile_kernel = tirxc.compile

    def compile_checked(*arguments, **options):
        kernel, unchecked = compile_kernel(*arguments, **options), [True]

        def launch(*values):
            if isinstance(values[0], np.ndarray) and unchecked and unchecked.pop():
                assert not tirxc.check(kernel, *values, schedules=2)
            kernel(*values)

        return launch

    monkeypatch.setattr(tirxc, "compile", compile_checked)


def assert_as_close_as(rival, logits, exact):
    """No more than twice as far from the exact logits as an implementation in the same dtype."""
    tolerance = 2 * np.linalg.norm(rival - exact) / np.linalg.norm(exact)
    print(f"the error is {support.assert_right(logits, exact, tolerance):.2e} of {tolerance:.2e}")


class Model:
    def __init__(self, where, dtype, settings=None):
        self.settings, self.dtype = settings or MODELS[dtype], dtype
        self.tensors = llama_reference.random_tensors(self.settings, dtype)
        self.device = devices.Gpu() if where == "gpu" else devices.Simulator(where)
        self.weights = Weights(parse_config(self.settings, dtype), self.tensors, self.device)

    def text(self, length, seed=0):
        return np.random.default_rng(seed).integers(0, self.settings["vocab_size"], length).tolist()

    def logits(self, tokens, dtype=None):
        return llama_reference.logits(self.settings, self.tensors, tokens, dtype)[-1]

    def assert_follows(self, logits, tokens):
        rival, exact = self.logits(tokens, self.dtype), self.logits(tokens)
        assert_as_close_as(rival, self.device.read(logits), exact)


@pytest.mark.parametrize(("where", "dtype"), CASES)
def test_one_sequence(where, dtype, checked):
    """Its steps take the kernels for one row, and cross into a new page."""
    model = Model(where, dtype)
    decoder, text = Decoder(model.weights, batch=1, context=256), model.text(130)
    decoder.prefill(0, text[:127])
    model.assert_follows(decoder.logits[0], text[:127])
    for at in range(127, 130):
        decoder.step({0: text[at]})
        model.assert_follows(decoder.logits[0], text[: at + 1])
    assert decoder.sample(0) == [model.device.read(decoder.logits).argmax()]


@pytest.mark.parametrize(("where", "dtype"), CASES)
def test_batch(where, dtype, checked):
    """A prompt in two pieces, an idle sequence, and one that starts on a page that was used."""
    model = Model(where, dtype)
    decoder = Decoder(model.weights, batch=3, context=256, pages=2)
    first, last = model.text(21, seed=1), model.text(2, seed=2)
    decoder.prefill(1, model.text(9))
    decoder.prefill(0, first[:7])
    decoder.prefill(0, first[7:20])
    model.assert_follows(decoder.logits[0], first[:20])
    decoder.pages.release(1)
    decoder.step({2: last[0]})
    model.assert_follows(decoder.logits[2], last[:1])
    decoder.step({0: first[20], 2: last[1]})
    model.assert_follows(decoder.logits[0], first)
    model.assert_follows(decoder.logits[2], last)


@pytest.mark.parametrize(
    "where",
    [
        *(pytest.param(arch, marks=pytest.mark.slow) for arch in support.ARCHS),
        pytest.param("gpu", marks=pytest.mark.gpu),
    ],
)
@pytest.mark.parametrize(("batch", "head_dim"), [(1, 128), (70, 80), (2, 256)])
def test_prompt_of_several_chunks(where, batch, head_dim, checked):
    model = Model(where, "bfloat16", TINY | {"head_dim": head_dim})
    decoder, text = Decoder(model.weights, batch, context=2048, pages=9), model.text(1101)
    decoder.prefill(batch - 1, text[:-1])
    model.assert_follows(decoder.logits[-1], text[:-1])
    decoder.step({batch - 1: text[-1]})
    model.assert_follows(decoder.logits[-1], text)


@pytest.mark.parametrize("arch", ["sm_120a", *support.slow_cases("sm_89", "sm_90a")])
def test_one_row_of_a_wide_model(arch):
    shapes = {"X": (1, 4104), "W": (4096, 4104), "R": (1, 4096)}
    x = {name: support.random_array(s, "float16", i) for i, (name, s) in enumerate(shapes.items())}
    defines = {"rows": 1, "inner": 4104, "hidden": 4096, "dtype": "float16"}
    y = support.run(FOLDER / "layers.tirx", x, ["Y"], entry="residual", defines=defines, arch=arch)
    support.assert_right(y["Y"], x["R"] + x["X"] @ x["W"].T, support.GEMM_TOLERANCE["float16"])


def test_generation_stops_at_any_end_and_at_a_full_context():
    model = Model("sm_90a", "float16", SHALLOW)
    prompts = [model.text(14, seed=1), model.text(3, seed=2), model.text(5, seed=3)]

    def continued(prompt, count):
        tokens = list(prompt)
        for _ in range(count):
            tokens.append(int(model.logits(tokens).argmax()))
        return tokens[len(prompt) :]

    full, early, late = (continued(*pair) for pair in zip(prompts, (3, 1, 2), strict=True))
    ends = {early[-1], late[-1]}
    assert len(ends) == 2 and not ends & {*full, late[0]}
    steps = list(Decoder(model.weights, batch=3, context=16).generate(prompts, 10, ends))
    assert steps == [{0: full[0], 1: early[0], 2: late[0]}, {0: full[1], 2: late[1]}, {0: full[2]}]


def test_temperature_and_top_k():
    model = Model("sm_90a", "float16", SHALLOW)
    decoder, text = Decoder(model.weights, 3, context=16, temperature=4, top_k=3), model.text(5)
    decoder.prefill(0, text)
    model.assert_follows(decoder.logits[0] * 4, text)
    decoder.logits[1:] = decoder.logits[0]
    drawn = {token for seed in range(6) for token in decoder.sample(seed)}
    assert drawn == set(model.logits(text).argsort()[-3:])


def test_both_spellings_of_rope():
    old = parse_config(TINY).frequencies
    exact = [llama_reference.frequency(TINY, pair) for pair in range(16)]
    np.testing.assert_allclose(old, exact, rtol=1e-6)
    rope = TINY["rope_scaling"] | {"rope_theta": TINY["rope_theta"]}
    new = TINY | {"rope_scaling": None, "rope_theta": None, "rope_parameters": rope}
    assert parse_config(new).frequencies.tolist() == old.tolist()
    linear = TIED | {"rope_scaling": {"type": "linear", "factor": 4}}
    assert (parse_config(linear).frequencies * 4 == parse_config(TIED).frequencies).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "gpt2"}, "`model_type` is 'gpt2', but only 'llama'"),
        ({"architectures": ["LlamaForSequenceClassification"]}, "`architectures` is"),
        ({"attention_bias": True}, "`attention_bias` is True"),
        ({"hidden_act": "gelu"}, "`hidden_act` is 'gelu'"),
        ({"quantization_config": {"bits": 4}}, "`quantization_config` is"),
        ({"rope_scaling": {"rope_type": "yarn"}}, "RoPE of type 'yarn' is not supported"),
        ({"rope_scaling": {"rope_type": "llama3"}}, "lacks `original_max_position_embeddings`"),
        ({"num_key_value_heads": 4}, "6 heads cannot share 4 KV heads"),
        ({"head_dim": 100}, "must be multiples of 8"),
        (
            {"vocab_size": 200},
            r"has the shape \[203, 72\], but the configuration gives \[200, 72\]",
        ),
        ({"num_hidden_layers": 3}, "lacks `model.layers.2.self_attn.q_proj.weight`"),
    ],
)
def test_refused_model(change, message):
    tensors = llama_reference.random_tensors(TINY, "bfloat16")
    with pytest.raises(ValueError, match=message):
        Weights(parse_config(TINY | change), tensors, devices.Simulator())


def test_refused_input_changes_nothing():
    weights = Model("sm_90a", "bfloat16").weights
    decoder = Decoder(weights, batch=2, context=200, pages=1)
    for call, message in [
        (lambda: decoder.prefill(0, [1] * 201), "201 tokens do not fit in a context of 200"),
        (lambda: decoder.prefill(0, [1] * 129), "the cache has 1 free pages, and needs 2"),
        (lambda: decoder.step({0: 1, 1: 1}), "the cache has 1 free pages, and needs 2"),
        (lambda: decoder.prefill(0, []), "there are no tokens"),
        (lambda: decoder.prefill(0, [1, 203]), "vocabulary has no token 203"),
        (lambda: decoder.step({0: -1}), "vocabulary has no token -1"),
        (lambda: decoder.step({2: 1}), "a batch of 2 has no sequence 2"),
        (lambda: Decoder(weights, 1, 4096), "the model takes 2048 tokens, not 4096"),
        (lambda: Decoder(weights, 1, 16, temperature=-1), "the temperature is -1"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert decoder.pages.lengths == [0, 0]


def test_sequences_share_no_slot():
    pages = Pages(batch=2, context=400, count=5)
    slots = [slot for turn in range(6) for slot in pages.extend(turn % 2, 100 - 20 * (turn % 2))]
    assert sorted(set(slots)) == sorted(slots) and min(slots) >= 0 and max(slots) < 5 * 128


def test_folder_gives_its_ends_and_says_what_it_lacks(tmp_path):
    with pytest.raises(ValueError, match=r"has no config\.json"):
        Checkpoint(str(tmp_path))
    (tmp_path / "config.json").write_text(json.dumps(TINY | {"eos_token_id": 0}))
    assert Checkpoint(str(tmp_path)).ends == {0}
    (tmp_path / "generation_config.json").write_text(json.dumps({"eos_token_id": [5, 8, 9]}))
    assert Checkpoint(str(tmp_path)).ends == {5, 8, 9}
    with pytest.raises(ValueError, match=r"has no model\.safetensors"):
        Checkpoint(str(tmp_path))["model.norm.weight"]


def logits_of(model, tokens):
    torch = importlib.import_module("torch")
    with torch.no_grad():
        return model(torch.tensor([tokens])).logits[0, -1].double().numpy()


@pytest.mark.slow
def test_sharded_checkpoint_from_transformers(device, tmp_path):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    settings = json.loads(json.dumps(TINY))  # transformers changes it
    del settings["model_type"]
    exact = transformers.LlamaForCausalLM(transformers.LlamaConfig(**settings))
    tensors = llama_reference.random_tensors(TINY, "bfloat16")
    exact.load_state_dict({name: torch.tensor(values) for name, values in tensors.items()})
    text = list(range(100, 190))
    reference = logits_of(exact, text)
    support.assert_right(llama_reference.logits(TINY, tensors, text)[-1], reference, 1e-5)
    exact.bfloat16().save_pretrained(tmp_path, max_shard_size="100KB")
    assert len(list(tmp_path.glob("*.safetensors"))) > 2

    checkpoint = Checkpoint(str(tmp_path))
    assert checkpoint["model.norm.weight"].dtype == ml_dtypes.bfloat16
    where = devices.Gpu() if device == "gpu" else devices.Simulator()
    decoder = Decoder(Weights(checkpoint.config, checkpoint, where), batch=1, context=256)
    decoder.prefill(0, text)
    rival = llama_reference.logits(TINY, tensors, text, "bfloat16")[-1]
    assert_as_close_as(rival, where.read(decoder.logits[0]), reference)


@pytest.fixture
def transformers():
    pytest.importorskip("torch")
    module = pytest.importorskip("transformers")
    try:
        module.AutoConfig.from_pretrained(SMOL)
    except OSError:
        pytest.skip(f"cannot fetch {SMOL}")
    return module


@pytest.mark.slow
def test_smollm2(transformers):
    exact, rival = (
        transformers.AutoModelForCausalLM.from_pretrained(SMOL, dtype=dtype)
        for dtype in ("float32", "bfloat16")
    )
    tokens = transformers.AutoTokenizer.from_pretrained(SMOL).encode("The capital of France is")
    checkpoint, device = Checkpoint(SMOL), devices.Simulator("sm_90a")
    decoder = Decoder(Weights(checkpoint.config, checkpoint, device), batch=1, context=128)
    for drawn in decoder.generate([list(tokens)], 4):
        reference = logits_of(exact, tokens)
        assert_as_close_as(logits_of(rival, tokens), device.read(decoder.logits[0]), reference)
        assert drawn == {0: reference.argmax()}
        tokens.append(drawn[0])
    assert decoder.pages.lengths == [len(tokens) - 1] == [8]


@pytest.mark.slow
def test_command(transformers):
    command = [sys.executable, FOLDER / "generate.py", SMOL, "What is the capital of France?"]
    environment = support.python_environment() | {"PYTHONPATH": os.pathsep.join(sys.path)}
    result = subprocess.run([*command, "--tokens=2"], env=environment, capture_output=True)
    assert result.stdout == b"The capital\n", result.stderr
