"""CUDA's autocast rules, on the CPU. They are read from the header that the installed torch was built with."""

import re
from contextlib import contextmanager
from functools import partial, reduce
from pathlib import Path
from unittest.mock import patch

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

_HEADER = Path(torch.__file__).parent / "include/ATen/autocast_mode.h"
_AUTOCAST = torch._C.DispatchKeySet(torch._C.DispatchKey.AutocastCPU)


def _listed(macro):
    body = re.search(rf"#define AT_FORALL_{macro}\(_\)((?:.*\\\n)*.*)", _HEADER.read_text())[1]
    return [(name, overload or "default") for name, overload in re.findall(r"_\((\w+)(?:, (\w+))?\)", body)]


def _widest(arguments):
    floats = (value.dtype for value in tree_leaves(arguments) if torch.is_tensor(value) and value.is_floating_point())
    return reduce(torch.promote_types, floats, torch.bfloat16)


def _cast(operator, choose, *args, **kwargs):
    dtype = choose(args)
    with torch._C._ExcludeDispatchKeyGuard(_AUTOCAST):
        if dtype:
            args = tree_map_only(torch.Tensor, lambda it: it.to(dtype) if it.is_floating_point() else it, args)
        if dtype != torch.bfloat16:
            return operator(*args, **kwargs)
        # As a GPU does, it sums in float32 and rounds. Most CPUs are very slow at real bfloat16.
        return operator(*tree_map_only(torch.Tensor, torch.Tensor.float, args), **kwargs).to(dtype)


@contextmanager
def cuda_rules():
    """Inside, `reduced_precision` is on, and each operator is cast as CUDA would: or not at all, if only the CPU is."""
    rules = {}
    for name in torch._C._dispatch_get_all_op_names():
        if name.startswith("aten::") and torch._C._dispatch_has_kernel_for_dispatch_key(name, "AutocastCPU"):
            packet, _, overload = name.removeprefix("aten::").partition(".")
            rules[packet, overload or "default"] = lambda _: None
    rules |= dict.fromkeys(_listed("LOWER_PRECISION_FP"), lambda _: torch.bfloat16)
    rules |= dict.fromkeys(_listed("FP32") + _listed("FP32_SET_OPT_DTYPE"), lambda _: torch.float32)
    rules |= dict.fromkeys(_listed("PROMOTE"), _widest)
    with (
        torch.library._scoped_library("aten", "IMPL") as library,
        patch("torch.cpu.get_capabilities", lambda: {"avx512_bf16": True}),
    ):
        for (name, overload), choose in rules.items():
            operator = getattr(getattr(torch.ops.aten, name), overload)
            library.impl(operator, partial(_cast, operator, choose), "AutocastCPU", allow_override=True)
        yield
