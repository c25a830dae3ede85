"""Training steps under `memory_budget`, and with too little free memory."""

import copy
import functools
import gc
import weakref

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import fuser
import test_models
from fuser._torch import draws
from fuser._torch.budget import footprint
from fuser._torch.budget.record import Record
from support import compiled, find_minimum

WIDTH = 32
AMPLE = "1GiB"


class Block(nn.Module):
    def __init__(self, dropout=0.0):
        super().__init__()
        self.norm, self.dropout = nn.LayerNorm(WIDTH), nn.Dropout(dropout)
        self.up, self.down = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)

    def forward(self, x):
        heads = self.up(self.norm(x)).unflatten(-1, (3, 2, -1)).permute(2, 0, 3, 1, 4)
        mixed = F.scaled_dot_product_attention(*heads, is_causal=True)
        return x + self.dropout(self.down(F.gelu(mixed.transpose(1, 2).flatten(2))))


class Stack(nn.Module):
    def __init__(self, depth=4, dropout=0.0, breaks=False):
        super().__init__()
        self.first = nn.Sequential(*(Block(dropout) for _ in range(depth // 2)))
        self.second = nn.Sequential(*(Block(dropout) for _ in range(depth // 2)))
        self.breaks = breaks

    def forward(self, x):
        x = self.first(x)
        if self.breaks:
            torch._dynamo.graph_break()
        return self.second(x).square().mean()


class Trainer:
    def __init__(self, model, device, **how):
        self.model, self.device = model.to(device), device
        self.options = {"memory_budget": None}
        self.function = compiled(self.model, options=self.options, **how)

    def batch(self, length=64):
        return torch.randn(2, length, WIDTH, device=self.device)

    def forward(self, x, budget):
        self.options["memory_budget"] = budget
        return self.function(x)

    def step(self, x, budget):
        torch.manual_seed(1)
        fuser.reset_stats()
        loss = self.forward(x, budget)
        return [loss.detach(), *self.backward(loss), torch.rand(1, device=self.device)]

    def backward(self, loss, **how):
        return torch.autograd.grad(loss, [*self.model.parameters()], **how)

    def find_minimum(self, x):
        return find_minimum(lambda budget: self.forward(x, budget))


@pytest.fixture(autouse=True)
def deterministic():
    # The backward kernels of attention otherwise add in any order on a GPU.
    torch.use_deterministic_algorithms(True)
    torch.utils.deterministic.fill_uninitialized_memory = False
    yield
    torch.use_deterministic_algorithms(False)


@pytest.fixture(autouse=True)
def no_earlier_records():
    gc.collect()


def assert_identical(got, want):
    torch.testing.assert_close(got, want, rtol=0, atol=0)


def find_records():
    return [x for x in gc.get_objects() if type(x) is Record]


def count_records():
    return len(find_records())


def count_held_bytes():
    return sum(x.ticket.held_bytes for x in find_records() if x.ticket)


def test_each_budget_holds_and_gives_the_same_bits(device):
    trainer = Trainer(Stack(dropout=0.3), device)
    x = trainer.batch()
    want = trainer.step(x, None)
    assert_identical(trainer.step(x, AMPLE), want)
    assert fuser.stats().recomputed == fuser.stats().offloaded_bytes == 0
    peak, floor = fuser.stats().peak_bytes, trainer.find_minimum(x)
    assert floor < peak / 2
    with torch.compiler.set_stance("fail_on_recompile"):
        for budget in (floor, floor + (peak - floor) // 3, peak * 3 // 4):
            assert_identical(trainer.step(x, budget), want)
            stats = fuser.stats()
            assert stats.peak_bytes <= budget
            assert stats.recomputed + stats.offloaded_bytes > 0
            assert stats.programs_compiled == 0


def test_one_program_holds_its_budget_as_lengths_change(device):
    trainer = Trainer(Stack(), device, dynamic=True)
    budget = trainer.find_minimum(trainer.batch(100))
    with torch.compiler.set_stance("fail_on_recompile"):
        for length in (100, 9, 77, 53):
            x = trainer.batch(length)
            want = trainer.step(x, AMPLE)
            assert_identical(trainer.step(x, budget), want)
            assert fuser.stats().peak_bytes <= budget
            assert fuser.stats().programs_compiled == 0


@pytest.mark.parametrize(
    "make", [test_models.llama, test_models.vit, test_models.resnet]
)
def test_models_at_their_minimum(make, device):
    model, options = make().to(device).train(), {"memory_budget": None}
    function = compiled(test_models.forward, options=options)
    batch, state = next(test_models.make_batches(make, device)), model.state_dict()
    state = copy.deepcopy(state)

    def step(budget):
        options["memory_budget"] = budget
        model.load_state_dict(state)
        results = test_models.step(function, model, batch, autocast=False)
        return [results[0].detach(), results[1], copy.deepcopy(model.state_dict())]

    want, floor = step(None), find_minimum(step)
    fuser.reset_stats()
    assert_identical(step(floor), want)
    assert fuser.stats().peak_bytes <= floor
    assert fuser.stats().recomputed + fuser.stats().offloaded_bytes > 0


def test_attention_is_recomputed_with_its_dropout(device):
    def function(x):
        for _ in range(6):
            x = F.scaled_dot_product_attention(x, x, x, dropout_p=dropout) * 2
        return x.sum()

    # On the CPU, PyTorch takes attention with dropout apart.
    dropout, options = 0.5 if device == "cuda" else 0.0, {"memory_budget": AMPLE}
    x = torch.randn(64, 4, 8, 16, device=device, requires_grad=True)
    function = compiled(function, options=options)

    def step(budget):
        options["memory_budget"] = budget
        torch.manual_seed(1)
        fuser.reset_stats()
        return torch.autograd.grad(function(x), x), torch.rand(1, device=device)

    want, floor = step(AMPLE), find_minimum(step)
    assert_identical(step(floor), want)
    assert max(fuser.stats().fallbacks.values()) > 6


def test_a_budget_below_the_minimum_fails_before_anything_runs(device):
    trainer = Trainer(Stack(2), device)
    x = trainer.batch()
    floor = trainer.find_minimum(x)
    fuser.reset_stats()
    with pytest.raises(torch.OutOfMemoryError, match=f"minimum of {floor} bytes for"):
        trainer.forward(x, floor - 1)
    assert fuser.stats().launches == fuser.stats().matmuls == 0
    trainer.step(x, f"{floor} B")


@pytest.mark.parametrize("budget", ["4 apples", -1, True, float("nan"), [1]])
def test_a_malformed_budget_is_refused(budget):
    with pytest.raises(Exception, match=r"expected a (byte count|memory_budget)"):
        compiled(torch.neg, options={"memory_budget": budget})(torch.ones(1))


def test_inference_holds_a_budget(device):
    def function(x, w):
        first, second = x @ w, x @ w.T
        return ((first @ w @ w) * second).sum(0) @ first.T

    x, w = torch.randn(64, 32, device=device), torch.randn(32, 32, device=device)
    options = {"memory_budget": None}
    function = compiled(function, options=options)

    def call(budget):
        options["memory_budget"] = budget
        fuser.reset_stats()
        return function(x, w)

    want, peak = call(None), fuser.stats().peak_bytes
    floor = find_minimum(call)
    assert_identical(call(floor), want)
    assert fuser.stats().peak_bytes <= floor
    assert device == "cuda" or floor < peak


def test_a_graph_that_saves_nothing(device):
    x = torch.randn(100, device=device, requires_grad=True)
    options = {"memory_budget": AMPLE}
    function = compiled(lambda x: x * 3, options=options)
    assert_identical(torch.autograd.grad(function(x).sum(), x)[0], x * 0 + 3)
    # The result, its tangent and the gradient.
    options["memory_budget"] = 1199
    with pytest.raises(torch.OutOfMemoryError):
        function(x)


def test_retain_graph_replays_the_forward_pass(device):
    trainer = Trainer(Stack(2, dropout=0.3), device)
    x = trainer.batch()
    loss = trainer.forward(x, trainer.find_minimum(x))
    want = trainer.backward(loss, retain_graph=True)
    torch.manual_seed(5)
    assert_identical(trainer.backward(loss), want)
    drawn = torch.rand(1, device=device)
    torch.manual_seed(5)
    assert_identical(drawn, torch.rand(1, device=device))
    assert count_records() == 0
    with pytest.raises(RuntimeError, match="second time"):
        trainer.backward(loss)


def test_gradients_accumulate_over_waiting_passes(device):
    trainer = Trainer(Stack(dropout=0.3), device)
    batches = [trainer.batch() for _ in range(3)]

    def accumulate(budget):
        torch.manual_seed(1)
        trainer.model.zero_grad()
        trainer.forward(batches[0], budget).backward()
        losses = [trainer.forward(x, budget) for x in batches[1:]]
        if budget:
            assert 0 < count_held_bytes() <= budget
        sum(losses).backward()
        return [x.grad for x in trainer.model.parameters()]

    floor = trainer.find_minimum(batches[0])
    assert_identical(accumulate(floor + 8192), accumulate(None))
    assert count_records() == 0


def test_a_forward_pass_alone_leaks_nothing(device):
    trainer = Trainer(Stack(2), device)
    floor = trainer.find_minimum(trainer.batch())
    gc.collect()
    gc.disable()
    try:
        for _ in range(3):
            x = trainer.batch()
            loss = trainer.forward(x, floor)
        memory = [weakref.ref(y.untyped_storage()) for y in (x, loss)]
        assert count_records() == 1
        del x, loss
        assert count_records() == 0
        assert [y() for y in memory] == [None, None]
    finally:
        gc.enable()


def test_graph_breaks_share_the_budget(device):
    trainer = Trainer(Stack(8, dropout=0.3, breaks=True), device, fullgraph=False)
    x = trainer.batch()
    want, floor = trainer.step(x, None), trainer.find_minimum(x)
    gradients = sum(y.nbytes for y in trainer.model.parameters())
    assert floor > gradients + x.nbytes
    for budget in (floor, floor * 5 // 2):
        for _ in range(3):
            assert_identical(trainer.step(x, budget), want)
            assert fuser.stats().peak_bytes <= budget
    assert count_records() == 0

    # By now the first graph leaves room for the second, and keeps its ticket.
    loss = trainer.forward(x, budget)
    assert [bool(y.ticket) for y in find_records()] == [True, True]
    assert count_held_bytes() <= budget
    trainer.backward(loss)


def test_a_result_may_change_before_the_backward_pass(device):
    def function(x, w):
        return (x @ w).sin() @ w

    x, w = (torch.randn(8, 8, device=device, requires_grad=True) for _ in range(2))
    budgeted = compiled(
        lambda x, w: function(x, w).exp(), options={"memory_budget": AMPLE}
    )
    got = torch.autograd.grad(budgeted(x, w).add_(1).sum(), (x, w))
    torch.testing.assert_close(
        got,
        torch.autograd.grad(function(x, w).exp().sum(), (x, w)),
        rtol=1e-4,
        atol=1e-4,
    )


def test_an_input_may_move_but_not_change(device):
    w = torch.randn(8, device=device, requires_grad=True)
    x = torch.randn(8, device=device)
    function = compiled(lambda x, w: (x * w).sum(), options={"memory_budget": AMPLE})
    loss, values, storage = function(x, w), x.clone(), x.untyped_storage()
    # As FSDP does.
    storage.resize_(0)
    blocker = torch.zeros_like(values)
    storage.resize_(blocker.nbytes)
    x.data.copy_(values)
    assert_identical(torch.autograd.grad(loss, w)[0], x)

    loss = function(x, w)
    x.zero_()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_inputs_are_updated_once(device):
    def function(x, count):
        x.mul_(3)
        count.add_(1)
        return (x.sin() * (count + 1)).sum()

    def run(function):
        leaf = torch.arange(5.0, device=device).requires_grad_()
        x, count = leaf * 2, torch.full((5,), 3.0, device=device)
        loss = function(x, count)
        first = torch.autograd.grad(loss, leaf, retain_graph=True)
        return x, count, first, torch.autograd.grad(loss + x.sum(), leaf)

    got = run(compiled(function, options={"memory_budget": AMPLE}))
    torch.testing.assert_close(got, run(function))


def test_sizes_from_data_and_objects_cross_the_suspension(device):
    def function(x):
        kept = x[x > 0].sin()
        return torch.fft.rfft(x).abs().sum() + (kept * kept.sum()).cos().sum(), None, 3

    x = torch.randn(40, device=device, requires_grad=True)
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        loss, *rest = compiled(function, options={"memory_budget": AMPLE})(x)
    assert rest == [None, 3]
    torch.testing.assert_close(
        torch.autograd.grad(loss, x),
        torch.autograd.grad(function(x)[0], x),
        rtol=1e-3,
        atol=1e-3,
    )


def test_gradients_of_gradients_are_refused(device):
    x = torch.randn(8, device=device, requires_grad=True)
    y = compiled(lambda x: x.exp().sin().sum(), options={"memory_budget": AMPLE})(x)
    (gradient,) = torch.autograd.grad(y, x, create_graph=True)
    with pytest.raises(RuntimeError, match="double backward"):
        (y + gradient.square().sum()).backward()


def test_a_replay_leaves_the_generators_to_other_threads(device, monkeypatch):
    monkeypatch.setattr(draws, "_find_generators", None)
    x = torch.ones(64, device=device, requires_grad=True)
    y = compiled(F.dropout, options={"memory_budget": AMPLE})(x)
    for _ in range(2):
        assert_identical(torch.autograd.grad(y.sum(), x, retain_graph=True)[0], y)


def test_a_random_fallback_repeats_its_numbers(device):
    x = torch.full((64,), 9.0, device=device, requires_grad=True)
    y = compiled(lambda x: x * torch.poisson(x), options={"memory_budget": AMPLE})(x)
    for _ in range(2):
        assert_identical(torch.autograd.grad(y.sum(), x, retain_graph=True)[0], y / 9)


def test_an_input_that_is_updated_from_the_result_leaks_nothing(device):
    h = torch.randn(8, device=device, requires_grad=True) * 1
    h += compiled(torch.sin, options={"memory_budget": AMPLE})(h)
    del h
    gc.collect()
    assert count_records() == 0


def test_a_replay_ignores_autocast_around_the_backward_pass(device):
    layer = nn.Conv1d(2, 2, 3).to(device)
    function = compiled(
        lambda x: layer(x).sin().sum(), options={"memory_budget": AMPLE}
    )
    loss = function(torch.randn(1, 2, 8, device=device))
    want = torch.autograd.grad(loss, layer.weight, retain_graph=True)
    with torch.autocast(device, torch.bfloat16):
        assert_identical(torch.autograd.grad(loss, layer.weight), want)


def test_the_minimum_counts_the_graphs_that_lead_to_a_pass():
    first, second = nn.Linear(128, 128), nn.Linear(128, 128)
    options = {"memory_budget": None}

    @functools.partial(compiled, options=options, fullgraph=False)
    def branches(x):
        u = first(x).sin()
        torch._dynamo.graph_break()
        v = second(x).cos()
        torch._dynamo.graph_break()
        return (u * v).sum()

    def forward(budget):
        options["memory_budget"] = budget
        return branches(torch.randn(4, 128, requires_grad=True) * 2)

    floor = find_minimum(forward)
    assert 2 * first.weight.nbytes < floor < 2.5 * first.weight.nbytes
    waiting = [forward(floor) for _ in range(8)]
    waiting[0].backward()


def test_inference_makes_room_beside_a_waiting_pass(device):
    trainer = Trainer(Stack(), device)
    x = trainer.batch()
    budget = trainer.find_minimum(x)
    loss = trainer.forward(x, budget)
    with torch.no_grad():
        fuser.reset_stats()
        trainer.forward(x, budget)
    assert fuser.stats().peak_bytes + count_held_bytes() <= budget
    trainer.backward(loss)


def test_saved_tensor_hooks_are_refused(device):
    function = compiled(torch.sin, options={"memory_budget": AMPLE})
    with (
        torch.autograd.graph.save_on_cpu(),
        pytest.raises(ValueError, match="saved-tensor hooks"),
    ):
        function(torch.ones(3, device=device, requires_grad=True))


@pytest.fixture
def set_free_bytes(monkeypatch):
    monkeypatch.setattr(footprint, "is_watched", lambda device: True)
    monkeypatch.setattr(footprint, "SMALL_BYTES", 0)
    return lambda free: monkeypatch.setattr(
        footprint, "find_free_bytes", lambda _: free
    )


def test_a_step_is_planned_only_if_it_would_not_fit(set_free_bytes, dynamic):
    trainer = Trainer(Stack(dropout=0.3), "cpu", dynamic=dynamic)
    x = trainer.batch()
    want, peak = trainer.step(x, AMPLE), fuser.stats().peak_bytes
    for free in (100 * peak, peak * 11 // 10):
        set_free_bytes(free)
        loss = trainer.forward(x, None)
        assert count_records() == 0
        del loss
    set_free_bytes(peak * 2 // 3)
    assert_identical(trainer.step(x, None), want)
    assert fuser.stats().peak_bytes <= peak * 2 // 3


def test_a_plan_that_runs_out_of_memory_is_made_again(set_free_bytes):
    @torch.library.custom_op("budgets::fragile", mutates_args=())
    def fragile(x: torch.Tensor) -> torch.Tensor:
        if failures.pop():
            raise torch.OutOfMemoryError
        return x.clone()

    fragile.register_fake(torch.empty_like)
    fragile.register_autograd(lambda _, gradient: fragile(gradient))
    model = Stack(dropout=0.3)
    model.first.register_forward_hook(lambda module, inputs, x: fragile(x))
    trainer, failures = Trainer(model, "cpu"), [False] * 2
    x = trainer.batch()
    want, peak = trainer.step(x, AMPLE), fuser.stats().peak_bytes

    set_free_bytes(peak)
    # From the end: the forward pass fails, and then the backward pass does.
    failures = [False, False, True, False, True]
    assert_identical(trainer.step(x, None), want)
    assert failures == []
    failures = [False] * 2
    trainer.step(x, None)
    assert fuser.stats().peak_bytes < peak * 2 // 3


def make_large_step(device):
    model = test_models.llama(
        hidden_size=512, intermediate_size=1536, num_hidden_layers=6, vocab_size=8000
    )
    model, tokens = model.to(device, torch.bfloat16), torch.randint(8000, (16, 1024))
    return model, lambda x: model(x, labels=x).loss, tokens.to(device)


@pytest.mark.parametrize("breaks", [False, True])
def test_the_allocator_sees_no_more_than_the_budget(breaks, gpu):
    model, loss_of, tokens = make_large_step(gpu)
    if breaks:
        model.lm_head.register_forward_pre_hook(lambda *_: torch._dynamo.graph_break())
    options = {"memory_budget": None}
    function = compiled(loss_of, options=options, fullgraph=False)

    def measure(budget):
        options["memory_budget"] = budget
        model.zero_grad()
        base = torch.cuda.memory_allocated()
        torch.cuda.reset_peak_memory_stats()
        function(tokens).backward()
        return torch.cuda.max_memory_allocated() - base

    measure(None)
    peak, floor = measure(None), find_minimum(measure)
    # The allocator does not split a block for a remainder of up to 1 MiB.
    for budget in (floor, (floor + peak) // 2):
        assert measure(budget) <= budget + (16 << 20)


def test_a_step_that_would_run_out_of_device_memory_trains(gpu):
    model, loss_of, tokens = make_large_step(gpu)
    function = compiled(loss_of)
    torch.cuda.reset_peak_memory_stats()
    want = torch.autograd.grad(function(tokens), [*model.parameters()])
    allowed = torch.cuda.max_memory_allocated() * 2 / 3
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        got = torch.autograd.grad(function(tokens), [*model.parameters()])
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert_identical(got, want)
