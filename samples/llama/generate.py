"""Generates text with a model of the Llama family; see docs/llama.md."""

import argparse
import importlib
import sys
from typing import Any

from checkpoint import Checkpoint
from config import DTYPES
from decoder import Decoder
from devices import Gpu, Simulator, has_gpu
from weights import Weights

import tirxc


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a folder, or a name on the Hugging Face hub")
    parser.add_argument("prompts", nargs="+", metavar="prompt", help="several form a batch")
    parser.add_argument("--tokens", type=int, default=128, help="the most to add to a prompt")
    parser.add_argument("--temperature", type=float, default=0, help="0 takes the likeliest token")
    parser.add_argument("--top-k", type=int, default=50, help="how many tokens a draw is among")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--raw", action="store_true", help="do not use the model's chat template")
    parser.add_argument("--dtype", choices=DTYPES, help="by default float16 if the weights are")
    parser.add_argument("--device", choices=["gpu", "sim"], help="by default a GPU if there is one")
    options = parser.parse_args()
    if options.tokens < 1:
        parser.error("--tokens must be positive")
    return options


def encode(tokenizer: Any, prompt: str, raw: bool) -> list[int]:
    if raw or not tokenizer.chat_template:
        return list(tokenizer.encode(prompt))
    chat = [{"role": "user", "content": prompt}]
    text = tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False)
    return list(tokenizer.encode(text, add_special_tokens=False))


def generate(options: argparse.Namespace) -> None:
    checkpoint = Checkpoint(options.model, options.dtype)
    tokenizer = importlib.import_module("transformers").AutoTokenizer.from_pretrained(options.model)
    prompts = [encode(tokenizer, prompt, options.raw) for prompt in options.prompts]
    longest, limit = max(map(len, prompts)), checkpoint.config.context
    if longest > limit:
        raise ValueError(f"a prompt has {longest} tokens, but the model takes {limit}")
    on_gpu = options.device == "gpu" if options.device else has_gpu()
    if not on_gpu:
        print("running in the simulator, which takes a while for each token", file=sys.stderr)
    weights = Weights(checkpoint.config, checkpoint, Gpu() if on_gpu else Simulator())
    # A power of two, so that other prompts find their kernels compiled.
    context = min(1 << (longest + options.tokens).bit_length(), limit)
    decoder = Decoder(weights, len(prompts), context, None, options.temperature, options.top_k)

    def text_of(tokens: list[int]) -> str:
        return str(tokenizer.decode(tokens, skip_special_tokens=True))

    answers: list[list[int]] = [[] for _ in prompts]
    shown = 0
    for tokens in decoder.generate(prompts, options.tokens, checkpoint.ends, options.seed):
        for sequence, token in tokens.items():
            if token not in checkpoint.ends:
                answers[sequence].append(token)
        # The first answer is shown as it grows, but for a character that is not yet whole.
        whole = text_of(answers[0]).rstrip("\N{REPLACEMENT CHARACTER}")
        print(whole[shown:], end="", flush=True)
        shown = max(shown, len(whole))
    print(text_of(answers[0])[shown:], *map(text_of, answers[1:]), sep="\n\n")


if __name__ == "__main__":
    try:
        generate(parse_arguments())
    except ModuleNotFoundError as error:
        sys.exit(f"error: this needs the Python package {error.name}")
    except (ValueError, OSError, tirxc.Error) as error:
        sys.exit(f"error: {error}")
