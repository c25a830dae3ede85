"""Small models from transformers and timm, against eager and against float64."""

import copy
import itertools

import pytest
import timm
import torch
import transformers

import fuser
from support import assert_as_accurate, compiled, fallbacks, in_float64

VOCABULARY = 97
TEXT = {"vocab_size": VOCABULARY, "hidden_size": 32, "num_attention_heads": 4}
TEXT |= {"num_hidden_layers": 2, "intermediate_size": 48, "use_cache": False}


def llama(**sizes):
    config = transformers.LlamaConfig(**TEXT | sizes, num_key_value_heads=2)
    return transformers.LlamaForCausalLM(config)


def gpt2():
    config = transformers.GPT2Config(
        **TEXT,
        resid_pdrop=0,
        embd_pdrop=0,
        attn_pdrop=0,
        bos_token_id=0,
        eos_token_id=0,
    )
    model = transformers.GPT2LMHeadModel(config)
    model.loss_type = "ForCausalLM"
    return model


def bert():
    config = transformers.BertConfig(
        **TEXT, hidden_dropout_prob=0, attention_probs_dropout_prob=0
    )
    return transformers.BertForMaskedLM(config)


def vit():
    return timm.models.VisionTransformer(
        16, 4, num_classes=5, embed_dim=32, depth=2, num_heads=2
    )


def resnet(activation=torch.nn.ReLU):
    return timm.models.ResNet(
        timm.models.resnet.BasicBlock,
        (1, 1, 1, 1),
        num_classes=5,
        channels=(8, 16, 16, 16),
        act_layer=activation,
        zero_init_last=False,
    )


def resnet_smooth():
    return resnet(torch.nn.SiLU)


def resnet_channels_last():
    return resnet().to(memory_format=torch.channels_last)


def make_batches(make, device):
    """Three shapes, of which the last finds a graph with symbolic sizes."""
    for batch, length in [(3, 9), (4, 14), (5, 11)]:
        if make in (llama, gpt2, bert):
            tokens = torch.randint(VOCABULARY, (batch, length), device=device)
            mask = torch.ones_like(tokens)
            mask[0, -3:] = 0
            yield tokens, mask
            continue
        side = 16 if make is vit else 40 + 2 * length
        images = torch.randn(batch, 3, side, side, device=device)
        if make is resnet_channels_last:
            images = images.contiguous(memory_format=torch.channels_last)
        yield images, torch.randint(5, (batch,), device=device)


def forward(model, first, second):
    if isinstance(model, transformers.PreTrainedModel):
        result = model(first, attention_mask=second, labels=first)
        return result.loss, result.logits
    logits = model(first)
    return torch.nn.functional.cross_entropy(logits, second), logits


def step(function, model, batch, autocast):
    with torch.autocast(batch[0].device.type, torch.bfloat16, enabled=autocast):
        loss, logits = function(model, *batch)
    gradients = torch.autograd.grad(loss, list(model.parameters()))
    if autocast and any(isinstance(x, torch.nn.ReLU) for x in model.modules()):
        # One rounding across zero moves a small layer's gradient by several times
        # its usual error. `resnet_smooth` checks these layers one by one.
        gradients = torch.cat([x.flatten() for x in gradients])
    return logits, gradients, [x for x in model.buffers() if x.is_floating_point()]


def assert_only_libraries_fell_back():
    kinds = ("attention", "convolution", "pool")
    assert [x for x in fallbacks() if not any(kind in x for kind in kinds)] == []


MODELS = [llama, gpt2, bert, vit, resnet, resnet_channels_last]


@pytest.mark.parametrize(
    ("make", "autocast"),
    [*itertools.product(MODELS, [False, True]), (resnet_smooth, True)],
)
def test_training(make, autocast, device):
    model = make().to(device).train()
    eager, exact = copy.deepcopy(model), in_float64(model)
    function = compiled(forward)
    for batch in make_batches(make, device):
        assert_as_accurate(
            step(function, model, batch, autocast),
            step(forward, eager, batch, autocast),
            # Autocast leaves float64 alone.
            step(forward, exact, [in_float64(x) for x in batch], autocast),
        )
    assert fuser.stats().programs_compiled >= 4
    assert_only_libraries_fell_back()


@pytest.mark.parametrize("make", [bert, resnet_channels_last])
@torch.no_grad()
def test_inference(make, device):
    model = make().to(device).eval()
    function = compiled(forward, dynamic=True)
    for batch in make_batches(make, device):
        exact = forward(in_float64(model), *map(in_float64, batch))
        assert_as_accurate(function(model, *batch), forward(model, *batch), exact)
    assert_only_libraries_fell_back()


def check_foreach_adamw(rank, device):
    def train(wrap, dtype):
        torch.manual_seed(0)
        weights = [
            torch.randn(n).to(device, dtype) for n in [(7, 33), (33,), (4, 5, 6), (9,)]
        ]
        optimizer = torch.optim.AdamW(weights, lr=0.1, foreach=True)
        update = wrap(lambda: optimizer.step())
        for _ in range(4):
            for weight in weights:
                weight.grad = torch.randn(weight.shape).to(weight)
            update()
        return weights, [optimizer.state[x]["exp_avg_sq"] for x in weights]

    got = train(lambda step: compiled(step, fullgraph=False), torch.float32)
    torch.testing.assert_close(got, train(lambda step: step, torch.float32))
    # Each step has one launch for all counts, and one for all weights.
    assert fuser.stats().launches == 4 * 2
    assert fallbacks() == set()


def test_foreach_adamw(device):
    # After many other compiles in a process, Dynamo can skip the optimizer's frames.
    torch.multiprocessing.spawn(check_foreach_adamw, (device,), 1)


@torch.no_grad()
def test_decoding_with_a_static_cache(device):
    model = llama().to(device).eval()
    prompt = torch.randint(VOCABULARY, (2, 5), device=device)

    def decode(function):
        cache = transformers.StaticCache(model.config, max_cache_len=512)
        logits = [model(prompt, past_key_values=cache, use_cache=True).logits]
        for _ in range(6):
            token = logits[-1][:, -1:].argmax(-1)
            logits.append(function(token, past_key_values=cache, use_cache=True).logits)
        return logits, [layer.keys for layer in cache.layers]

    torch.testing.assert_close(decode(compiled(model)), decode(model))
    assert_only_libraries_fell_back()
