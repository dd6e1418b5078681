"""How private a table of attributes is. Each measure speaks for the class, and the attribute, that fares worst."""

import torch
from torch import Tensor

from photoveil.options import Options
from photoveil.protections.replace.selection import classes, free_columns, select, sensitive_columns
from photoveil.report import AttributeReport


def _frequencies(groups: Tensor, sensitive: Tensor) -> Tensor:
    return torch.stack([sensitive[groups == group].double().mean(0) for group in groups.unique()])


def k_anonymity(groups: Tensor) -> int:
    return int(groups.unique(return_counts=True)[1].min())


def l_diversity(groups: Tensor, sensitive: Tensor) -> tuple[int, float]:
    """Distinct and entropy l-diversity, where a row's attributes together are its sensitive value."""
    values = (sensitive.long() << torch.arange(sensitive.shape[1])).sum(1)
    counts = [values[groups == group].unique(return_counts=True)[1] for group in groups.unique()]
    return min(map(len, counts)), min(torch.special.entr(c / c.sum()).sum().exp().item() for c in counts)


def t_closeness(groups: Tensor, sensitive: Tensor) -> float:
    return max((_frequencies(groups, sensitive) - sensitive.double().mean(0)).abs().flatten().tolist(), default=0)


def measure(population: Tensor, options: Options) -> AttributeReport:
    """The population after selection, in the classes that an onlooker would then put its faces in."""
    draws = torch.rand(population.shape, generator=torch.Generator().manual_seed(0))
    selected = select(population, population, options, draws)
    groups, sensitive = classes(selected), selected[:, sensitive_columns(options)]
    distinct, entropy = l_diversity(groups, sensitive)
    return AttributeReport(
        population=len(population),
        k_anonymity=k_anonymity(groups),
        l_diversity=distinct,
        entropy_l_diversity=round(entropy, 2),
        t_closeness=round(t_closeness(groups, sensitive), 3),
        epsilon=options.epsilon * len(free_columns(options)),
    )
