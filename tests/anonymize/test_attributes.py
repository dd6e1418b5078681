import math
from typing import get_args

import pytest
import torch
from sklearn.ensemble import RandomForestClassifier

from photoveil import Options
from photoveil.options import Attribute
from photoveil.protections.replace import measures, selection
from photoveil_models.nets.attribute import DEPTH, NAMES, TREES, load_population
from training.attributes import as_arrays

NO_NOISE = 100


def faces(*rows):
    return torch.tensor([[name in row.split() for name in NAMES] for row in rows])


def names(row):
    return {name for name, has in zip(NAMES, row, strict=True) if has}


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


def draws(*shape):
    return torch.rand(shape, generator=seeded())


def test_the_arrays_give_the_probabilities_of_scikit_learns_forests():
    features = torch.randn(120, 5, generator=seeded())
    labels = features[:80, 0] > 0.3, features[:80, 1] * features[:80, 2] > 0  # shallow trees, and deep ones
    forests = [RandomForestClassifier(TREES, max_depth=DEPTH, random_state=0).fit(features[:80], y) for y in labels]
    ours = as_arrays(forests)(features[80:])
    for column, forest in enumerate(forests):
        assert ours[:, column].numpy() == pytest.approx(forest.predict_proba(features[80:])[:, 1], abs=1e-6)


def test_the_measures_of_a_table_worked_by_hand():
    groups = torch.tensor([0, 0, 0, 0, 7, 7, 7, 7, 7, 7])
    sensitive = torch.tensor([[1, 0]] * 3 + [[0, 0]] + [[0, 0], [0, 1], [1, 1]] * 2).bool()
    assert measures.k_anonymity(groups) == 4
    assert measures.l_diversity(groups, sensitive) == (2, pytest.approx(0.75**-0.75 * 0.25**-0.25))
    # The second attribute is 4 in 10 overall, and absent from the first class.
    assert measures.t_closeness(groups, sensitive) == pytest.approx(0.4)


def test_a_class_of_one_has_no_privacy():
    groups, sensitive = torch.tensor([0, 0, 0, 1]), torch.tensor([[0], [0], [0], [1]]).bool()
    assert measures.k_anonymity(groups) == 1
    assert measures.l_diversity(groups, sensitive) == (1, 1)
    assert measures.t_closeness(groups, sensitive) == 0.75


@pytest.mark.parametrize(("closeness", "expected"), [(0.4, {"Male"}), (0.6, {"Male", "Big_Nose"})])
def test_an_attribute_flips_when_its_class_is_further_than_t_from_the_population(closeness, expected):
    population = faces("Male Big_Nose", "Male Big_Nose Big_Lips", "", "Big_Lips")
    options = Options(closeness=closeness, epsilon=NO_NOISE)
    assert names(selection.select(population[:1], population, options, draws(1, 40))[0]) == expected


@pytest.mark.parametrize("epsilon", [0, 1, 3])
def test_an_answer_is_e_to_the_epsilon_times_as_likely_to_be_true_as_false(epsilon):
    truth = torch.arange(200_000) % 2 == 0
    answers = selection.randomised(truth, epsilon, draws(len(truth)))
    assert answers[truth].sum() / answers[~truth].sum() == pytest.approx(math.exp(epsilon), rel=0.05)


def test_random_selections_are_coherent_and_leave_alone_what_is_pinned_or_cannot_be_drawn():
    population = load_population()
    options = Options(epsilon=0, pinned=("smile", "stubble"))
    selected = selection.select(population, population, options, draws(*population.shape))
    changed, has = names((selected != population).any(0)), dict(zip(NAMES, selected.T, strict=True))
    assert {"Young", "Big_Lips"} <= changed
    assert not changed & {"Smiling", "5_o_Clock_Shadow", "Male", "Eyeglasses", "Wearing_Hat"}
    assert sum(has[name].int() for name in ("Bald", "Gray_Hair", "Blond_Hair", "Black_Hair", "Brown_Hair")).max() == 1
    assert not (has["Heavy_Makeup"] & ~has["Wearing_Lipstick"]).any()


def test_more_randomness_brings_the_classes_closer_to_the_population():
    population = load_population()
    plain, random = (measures.measure(population, Options(closeness=1, epsilon=e)) for e in (NO_NOISE, 0.5))
    assert random.t_closeness < plain.t_closeness and random.entropy_l_diversity > plain.entropy_l_diversity
    assert (random.population, random.epsilon) == (len(population), 4.5)


def test_with_everything_pinned_no_epsilon_is_spent():
    report = measures.measure(load_population(), Options(pinned=get_args(Attribute)))
    assert (report.epsilon, report.l_diversity, report.t_closeness) == (0, 1, 0)
