import numpy as np
import pytest
import torch

from benchmarks.hash_baselines import dbscan, hdm_loss
from photoveil.protections.hiding import cwdm
from photoveil.protections.hiding.codes import expected_queries, fit_references, hamming_distance, k_means
from photoveil_models.hash_models import BITS, References
from training.hashnet import train_head


@pytest.fixture
def classes():
    """Four classes of 50 codes, each a centre with a few bits flipped."""
    torch.manual_seed(0)
    centres, labels = torch.randn(4, BITS).sign(), torch.arange(200) % 4
    return centres, centres[labels] * torch.where(torch.rand(200, BITS) < 0.02, -1, 1), labels


def fitted(codes, membership):
    return References(*cwdm.as_tensors(fit_references(codes.numpy(), np.asarray(membership))))


def minimised(loss, start):
    outputs = (0.5 * start + 0.1 * torch.randn_like(start)).requires_grad_()
    optimiser = torch.optim.Adam([outputs], lr=0.05)
    for step in range(150):
        optimiser.zero_grad()
        loss((outputs * (1 + step / 10)).tanh()).sum().backward()
        optimiser.step()
    return outputs.detach().sign()


def test_hamming_distance_counts_the_bits_that_differ(classes):
    centres, codes, _ = classes
    assert torch.equal(hamming_distance(codes, centres), (codes[:, None] != centres).sum(2).float())


@pytest.mark.parametrize("cluster", [lambda codes: k_means(codes, 4), lambda codes: dbscan(codes, 3.5)])
def test_both_clusterings_find_the_classes(classes, cluster):
    centres, codes, _ = classes
    found = fitted(codes, cluster(codes.numpy())).centres
    assert sorted(found.tolist()) == sorted(centres.tolist())


def test_the_quadratic_is_the_least_squares_fit_of_the_counts(classes):
    centres, codes, labels = classes
    distances = (codes[labels == 0] != centres[0]).sum(1)
    powers = torch.arange(31.0)[:, None] ** torch.arange(3)
    residual = powers @ fitted(codes, labels).quadratics[0] - distances.bincount(minlength=31)
    assert (powers.T @ residual).abs().max() < 0.1


def test_cwdm_leaves_a_code_that_no_reference_retrieves(classes):
    _, codes, labels = classes
    references = fitted(codes, labels)
    assert (cwdm.lowest_points(references) > references.radii + 10).all()  # the premise of Property 2
    hidden = minimised(lambda soft: cwdm.cwdm_loss(soft, references), codes[:8])
    assert hamming_distance(hidden, codes).min() > 10


def test_the_rim_term_feels_one_stray_photo_that_the_quadratics_miss(classes):
    _, codes, labels = classes
    stray = minimised(lambda soft: cwdm.cwdm_loss(soft, fitted(codes, labels)), codes[:1])
    references = fitted(torch.cat([stray, codes]), torch.cat([labels[:1], labels]))
    assert hamming_distance(minimised(lambda soft: cwdm.cwdm_loss(soft, references), stray), stray) < 10
    assert hamming_distance(minimised(lambda soft: cwdm.rim_loss(soft, references), stray), stray) > 15


def test_hdm_flips_every_bit(classes):
    codes = classes[1][:8]
    assert torch.equal(minimised(lambda soft: hdm_loss(soft, codes), codes), -codes)


def test_expected_queries_is_a_finite_bound_when_nothing_retrieves():
    assert expected_queries(1000, 50) == 20
    assert expected_queries(1000, 0, photos=5) == 5000


def test_a_trained_head_retrieves_a_photos_own_class(classes, monkeypatch):
    monkeypatch.setattr("training.hashnet.STEPS", 100)
    _, features, labels = classes
    head = train_head(features, labels)
    codes = head.codes(features)
    retrieved = hamming_distance(codes, codes) <= head.threshold
    assert (retrieved == (labels[:, None] == labels)).float().mean() > 0.98
