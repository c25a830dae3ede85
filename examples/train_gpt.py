"""Trains a small GPT on the bytes of a text, eagerly and through Fuser.

Both runs start from the same weights and see the same batches, under bfloat16
autocast. Fuser compiles the model and the optimizer. This is meant for a GPU.
"""

import argparse
import inspect
import sys
from collections.abc import Callable
from typing import Any

import torch
import transformers

import fuser

# How far the two losses may be apart at any step, as a share of eager's.
TOLERANCE = 0.02
BATCH, LENGTH = 32, 128


def train(wrap: Callable[[Any], Any], text: torch.Tensor, steps: int) -> torch.Tensor:
    torch.manual_seed(0)
    settings: dict[str, Any] = {"vocab_size": 256, "n_positions": LENGTH}
    settings |= {"n_embd": 256, "n_layer": 4, "n_head": 4, "use_cache": False}
    settings |= dict.fromkeys(("resid_pdrop", "embd_pdrop", "attn_pdrop"), 0.0)
    settings |= dict.fromkeys(("bos_token_id", "eos_token_id"), 0)
    model: Any = transformers.GPT2LMHeadModel(transformers.GPT2Config(**settings))
    optimizer = torch.optim.AdamW(model.to(text.device).parameters(), lr=3e-4)

    def loss_of(rows: torch.Tensor) -> torch.Tensor:
        with torch.autocast(rows.device.type, torch.bfloat16):
            logits = model(rows[:, :-1]).logits
        return torch.nn.functional.cross_entropy(
            logits.float().flatten(0, 1), rows[:, 1:].flatten()
        )

    forward, update = wrap(loss_of), wrap(lambda: optimizer.step())
    windows, losses = text.unfold(0, LENGTH + 1, 1), []
    for _ in range(steps):
        loss = forward(windows[torch.randint(len(windows), (BATCH,))])
        loss.backward()
        update()
        optimizer.zero_grad()
        losses.append(loss.detach())
    return torch.stack(losses)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=200)
    steps = parser.parse_args().steps

    device = "cuda" if torch.cuda.is_available() else "cpu"
    text = torch.tensor(list(inspect.getsource(argparse).encode()), device=device)
    eager = train(lambda function: function, text, steps)
    fused = train(
        lambda function: torch.compile(function, backend="fuser"), text, steps
    )

    print("step   eager   fuser")
    for step in sorted({*range(0, steps, 20), steps - 1}):
        print(f"{step:4} {eager[step]:7.4f} {fused[step]:7.4f}")
    gap = float((fused / eager - 1).abs().max())
    print(f"The losses differ by at most {gap:.2%}.\n{fuser.stats()}")
    return 0 if gap <= TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
