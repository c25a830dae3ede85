#!/usr/bin/env python3
"""Times whole models under several torch.compile backends on one GPU.

Each measurement has its own process and cold caches.

    models.py serve eager aot_eager inductor cudagraphs fuser
    models.py soak fuser
    models.py train inductor inductor:0.7 inductor:checkpoint eager:cpu fuser fuser:2.7
    models.py train inductor:checkpoint fuser:4,3,2 --models gpt2,vit
    models.py train fuser --batch 216

`fuser:replay` serves with mode="reduce-overhead". In training,
after a colon: Inductor's activation_memory_budget, Fuser's budgets in GiB,
`checkpoint` for per-layer checkpointing, or `cpu` for save_on_cpu.
"""

import argparse
import contextlib
import gc
import itertools
import json
import multiprocessing
import os
import random
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

for cache in ("TORCHINDUCTOR_CACHE_DIR", "XDG_CACHE_HOME", "CUDA_CACHE_PATH"):
    os.environ[cache] = tempfile.mkdtemp()

import torch  # noqa: E402
import transformers  # noqa: E402

Function = Callable[..., Any]
Row = dict[str, float]
GIB = 1 << 30


def bert() -> torch.nn.Module:
    return transformers.BertModel(transformers.BertConfig())


def llama() -> torch.nn.Module:
    config = transformers.LlamaConfig(
        hidden_size=2048,
        intermediate_size=5632,
        num_hidden_layers=8,
        num_attention_heads=32,
        num_key_value_heads=8,
        vocab_size=32000,
        use_cache=False,
    )
    return transformers.LlamaForCausalLM(config)


def gpt2() -> torch.nn.Module:
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(use_cache=False))
    model.loss_type = "ForCausalLM"
    return model


def vit() -> torch.nn.Module:
    config = transformers.ViTConfig()
    config.num_labels = 1000
    return transformers.ViTForImageClassification(config)


MODELS = {make.__name__: make for make in (bert, llama, gpt2, vit)}


def milliseconds(fn: Function, inputs: list[torch.Tensor]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for x in inputs:
        fn(x)
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / len(inputs) * 1e3


def compile_with(
    model: Function, backend: str, options: dict[str, Any] | None = None
) -> Function:
    if backend == "eager":
        return model
    if backend == "cudagraphs":
        return torch.compile(model, mode="reduce-overhead")
    if backend == "fuser:replay":
        return torch.compile(model, backend="fuser", mode="reduce-overhead")
    return torch.compile(model, backend=backend, options=options)


def tokens(batch: int, length: int) -> torch.Tensor:
    return torch.randint(30000, (batch, length), device="cuda")


def build(make: Callable[[], torch.nn.Module]) -> Any:
    torch.manual_seed(0)
    with torch.device("cuda"):
        return make().bfloat16()


def relative_error(got: torch.Tensor, want: torch.Tensor) -> float:
    return float((got.float() - want.float()).norm() / want.float().norm())


def prepare_serving(
    make: Callable[[], torch.nn.Module], calls: int
) -> tuple[Function, list[torch.Tensor]]:
    torch.set_grad_enabled(False)
    # It plans anew for each shape, hiding all else.
    torch.backends.cuda.enable_cudnn_sdp(False)
    model, shapes = build(make).eval(), random.Random(0)
    return model, [
        tokens(shapes.randint(2, 4), shapes.randint(16, 128)) for _ in range(calls)
    ]


def serve(make: Callable[[], torch.nn.Module], mode: str) -> Row:
    model, stream = prepare_serving(make, 210)
    fn, x = compile_with(model, mode), tokens(3, 50)
    want = model(x)[0]
    torch._dynamo.maybe_mark_dynamic(x, [0, 1])
    row = {"first call s": milliseconds(fn, [x]) / 1e3}
    milliseconds(fn, stream[:10])
    row["changing shapes ms"] = milliseconds(fn, stream[10:])
    milliseconds(fn, [x] * 5)
    row["one shape ms"] = milliseconds(fn, [x] * 50)
    row["error"] = relative_error(fn(x)[0], want)
    return row


def soak(make: Callable[[], torch.nn.Module], mode: str) -> Row:
    """What the second half of 10,000 calls adds to the first."""
    import fuser

    def measure(calls: list[torch.Tensor]) -> Row:
        time_taken = milliseconds(fn, calls)
        with open("/proc/self/statm") as file:
            resident = int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        free, total = torch.cuda.mem_get_info()
        return {
            "ms": time_taken,
            "kernels": fuser.stats().kernels_compiled,
            "host MiB": resident / (1 << 20),
            "device MiB": (total - free) / (1 << 20),
        }

    model, stream = prepare_serving(make, 10_000)
    fn = compile_with(model, mode)
    torch._dynamo.maybe_mark_dynamic(stream[0], [0, 1])
    first, second = measure(stream[:5000]), measure(stream[5000:])
    graphs = [x for x in gc.get_objects() if type(x) is fuser._core.BoxedGraph]
    variants = Counter((id(x), y.name) for x in graphs for y in x.program.kernels)
    row = {"ms": second.pop("ms"), "most variants": max(variants.values())}
    return row | {f"added {key}": value - first[key] for key, value in second.items()}


def make_batch(make: Callable[[], torch.nn.Module], size: int | None) -> Any:
    """An input and its labels."""
    if make is vit:
        images = torch.randn(size or 256, 3, 224, 224, device="cuda").bfloat16()
        return images, torch.randint(1000, images.shape[:1], device="cuda")
    x = tokens(size or 16, 1024) if make is gpt2 else tokens(size or 8, 2048)
    return x, x


def train(
    make: Callable[[], torch.nn.Module], mode: str, batch: int | None
) -> dict[str, Row]:
    """Fuser's budgets share a process, since a new one compiles nothing."""
    model, (x, labels) = build(make).train(), make_batch(make, batch)

    def loss_of(x: torch.Tensor) -> Any:
        # Returning the logits too would keep them, and a zero tangent, alive.
        return model(x, labels=labels).loss

    # Eager PyTorch may not fit another batch, and draws other dropout masks.
    want = None
    if not batch and make is not gpt2:
        want = torch.autograd.grad(loss_of(x), [*model.parameters()])
    backend, _, how = mode.partition(":")
    options: dict[str, Any] = {}
    if how == "checkpoint":
        model.gradient_checkpointing_enable()
    elif how[:1].isdigit() and backend == "fuser":
        options["memory_budget"] = None
    elif how[:1].isdigit():
        torch._functorch.config.activation_memory_budget = float(how)
    fn = compile_with(loss_of, backend, options or None)

    def step(x: torch.Tensor) -> None:
        model.zero_grad()
        with (
            torch.autograd.graph.save_on_cpu(pin_memory=True)
            if how == "cpu"
            else contextlib.nullcontext()
        ):
            loss = fn(x)
        loss.backward()

    def measure() -> Row:
        model.zero_grad()
        base = torch.cuda.memory_allocated()
        row = {"first step s": milliseconds(step, [x]) / 1e3}
        milliseconds(step, [x])
        torch.cuda.reset_peak_memory_stats()
        row["step ms"] = milliseconds(step, [x] * (2 if batch else 5))
        row["peak GiB"] = (torch.cuda.max_memory_allocated() - base) / GIB
        if want:
            pairs = zip(model.parameters(), want, strict=True)
            row["error"] = max(relative_error(p.grad, w) for p, w in pairs)
        return row

    if not options:
        return {mode: measure()}
    rows = {}
    for budget in how.split(","):
        options["memory_budget"] = f"{budget}GiB"
        rows[f"fuser:{budget}"] = measure()
    return rows


def run(job: str, model: str, mode: str, batch: int | None) -> dict[str, Row]:
    if job == "train":
        return train(MODELS[model], mode, batch)
    return {mode: {"serve": serve, "soak": soak}[job](MODELS[model], mode)}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("job", choices=["serve", "soak", "train"])
    parser.add_argument("modes", nargs="+")
    parser.add_argument("--models", help=f"some of {','.join(MODELS)}")
    parser.add_argument("--batch", type=int, help="for training")
    parser.add_argument("--json")
    options = parser.parse_args()
    models = options.models or ("llama" if options.job == "train" else "bert,llama")
    rows = {}
    for model, mode in itertools.product(models.split(","), options.modes):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            found = process.submit(run, options.job, model, mode, options.batch)
        for setting, row in found.result().items():
            name = f"{model} {setting}"
            rows[name] = row
            figures = "   ".join(f"{key} {value:.4g}" for key, value in row.items())
            print(f"{name:28}{figures}", flush=True)
        if options.json:
            with open(options.json, "w") as file:
                json.dump(rows, file, indent=1)


if __name__ == "__main__":
    main()
