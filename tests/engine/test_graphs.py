"""The ONNX files that training exports answer as the nets that they came from."""

import numpy as np
import pytest
import torch
from torch import nn

from photoveil.optimize.visibility import to_tensor
from photoveil.runtime.model_set import built_in_recognisers, probe
from photoveil_models.nets.converted import layers_of
from photoveil_models.nets.face import FaceNet
from photoveil_models.recognisers import Recogniser
from tests import photos
from training.recogniser_graphs import graphs_of, load_graph
from training.student_nets import DESIGNS, Student

FACES = torch.cat([to_tensor(np.asarray(each.resize((112, 112)))) for each in (photos.head(), photos.hopper())])


def untrained(name):
    """Its norms have the statistics of `FACES`, so that there is something to fold and no layer's output dies away."""
    torch.manual_seed(0)
    net = Student(name) if name in DESIGNS else FaceNet(name)
    for norm in net.modules():
        if isinstance(norm, nn.BatchNorm2d):
            norm.momentum, norm.eps = 0.5, 1e-3
    with torch.no_grad():
        net(FACES)
    return net.eval()


def check_agreement(recogniser, net, tolerance):
    embeddings = net(faces := FACES.clone().requires_grad_())
    directions = torch.randn(embeddings.shape, generator=torch.Generator().manual_seed(0))
    pairs = [(recogniser.raw(FACES.numpy()), embeddings)]
    if recogniser.card.gradient_file:
        products = (embeddings * directions).sum(1)
        expected = products, *torch.autograd.grad(products.sum(), faces)
        pairs += zip(recogniser.projection(FACES.numpy(), directions.numpy()), expected, strict=True)
    for ours, theirs in pairs:
        assert ours.shape == theirs.shape
        assert np.abs(ours - theirs.detach().numpy()).max() < tolerance * theirs.abs().max()


@pytest.mark.parametrize("name", [*DESIGNS, "separable"])
def test_an_exported_net_gives_its_embeddings_and_its_gradient(tmp_path, name):
    net, card = untrained(name), probe().card.model_copy(update={"sha256": None})
    for file, data in zip((card.file, card.gradient_file), graphs_of(net), strict=True):
        (tmp_path / file).write_bytes(data)
    check_agreement(Recogniser(name, card, tmp_path), net, 0.02)  # The weights are kept in 16 bits.


@pytest.mark.parametrize("recogniser", built_in_recognisers(), ids=lambda each: each.name)
def test_a_shipped_net_answers_alike_as_layers_for_a_gpu_and_loaded_back_for_training(recogniser):
    check_agreement(recogniser, layers_of(recogniser, torch.device("cpu")), 1e-3)
    if (design := recogniser.name.removeprefix("photoveil-")) in DESIGNS:
        load_graph(student := Student(design), recogniser.card.read(recogniser.folder))
        check_agreement(recogniser, student.eval(), 1e-3)
