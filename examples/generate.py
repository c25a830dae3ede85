"""Generates text with a pretrained GPT-2, eagerly and through Fuser, and compares.

It downloads the model (350 MB) once. Without a GPU it runs on the emulator.
"""

import argparse
import sys
from collections.abc import Callable
from typing import Any

import torch
import transformers

import fuser


@torch.no_grad()
def generate(
    model: Any, step: Callable[..., Any], prompt: torch.Tensor, count: int
) -> list[int]:
    """Greedy decoding. The cache has a fixed size, and is updated in place."""
    cache = transformers.StaticCache(model.config, prompt.shape[1] + count)
    tokens, chosen = prompt, []
    for _ in range(count):
        logits = step(tokens, past_key_values=cache, logits_to_keep=1).logits
        tokens = logits.argmax(-1)
        chosen.append(int(tokens))
    return chosen


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt", nargs="?", default="A compiler is a program that")
    parser.add_argument("--model", default="distilbert/distilgpt2")
    parser.add_argument("--tokens", type=int, default=20)
    options = parser.parse_args()

    device = "cuda" if torch.cuda.is_available() else "cpu"
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(options.model)
    model: Any = transformers.AutoModelForCausalLM.from_pretrained(
        options.model, dtype=torch.float32
    )
    model.to(device).eval()
    prompt = tokenizer(options.prompt, return_tensors="pt").input_ids.to(device)

    eager = generate(model, model, prompt, options.tokens)
    fused = generate(
        model, torch.compile(model, backend="fuser"), prompt, options.tokens
    )
    print(f"eager: {options.prompt + tokenizer.decode(eager)!r}")
    print(f"fuser: {options.prompt + tokenizer.decode(fused)!r}")
    print(fuser.stats())
    return 0 if fused == eager else 1


if __name__ == "__main__":
    sys.exit(main())
