"""Calls of the Python API on tensors that autograd follows, or that are lazy."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import torch

from fuser._errors import Error
from fuser._torch import private


class _NoGradient(torch.autograd.Function):
    """Makes a backward pass fail, where it would otherwise leave terms out."""

    @staticmethod
    def forward(context: Any, call: Callable[..., Any], *args: Any) -> Any:
        return call(*(x.detach() if isinstance(x, torch.Tensor) else x for x in args))

    @staticmethod
    def backward(context: Any, *gradients: Any) -> NoReturn:
        raise Error(
            "a fuser.Function has no gradient; call it in a torch.autograd.Function, "
            'or use torch.compile(backend="fuser")'
        )


def _is_lazy(x: object) -> bool:
    return isinstance(x, torch.Tensor) and (x.is_neg() or private.is_zeros(x))


def call_without_gradient(call: Callable[..., Any], args: Sequence[Any]) -> Any:
    given = [x.clone() if _is_lazy(x) else x for x in args]
    results = _NoGradient.apply(call, *given)
    for original, clone in zip(args, given, strict=True):
        if original is not clone:
            private.write_back(original, clone)
    return results
