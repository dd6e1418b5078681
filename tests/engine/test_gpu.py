"""The GPU's ways of working. Those that need no GPU are switched on for the CPU."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

from photoveil import Options, Protector
from photoveil.find.detect import find_faces
from photoveil.protections.cloak import batches
from photoveil.protections.cloak.attack import Attack
from photoveil.protections.cloak.canvas import Canvases
from photoveil.protections.cloak.growth import GROWTH
from photoveil.runtime import replay
from photoveil.runtime.model_set import load_models
from photoveil_models.nets.instant import SHAPE
from tests import photos
from tests.daemon_process import wait_for

CPU, CUDA = torch.device("cpu"), torch.device("cuda")
CLOAK = Options(retrieval="keep", device="cpu")
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")
needs_a_gpu = pytest.mark.skipif(not torch.cuda.is_available() and not torch.mps.is_available(), reason="needs a GPU")


def attack_on(device):
    """Three faces, which a graph has to pad to four."""
    pixels = np.asarray(photos.two_people())
    faces = find_faces(load_models(CLOAK).detector, pixels)
    canvases = Canvases.cut(pixels, [*faces, faces[0]], device)
    attack = Attack.against(load_models(CLOAK).in_role("cloak"), canvases, torch.Generator().manual_seed(0))
    return attack, torch.randn(3, *SHAPE, generator=attack.generator).to(device)


def gradient_on(device):
    attack, start = attack_on(device)
    return attack.gradient(start).flatten(1).cpu()


@pytest.fixture
def recorded(monkeypatch):
    """Graphs as a CPU can have them: a replay knows only the static inputs, and overwrites the static outputs."""
    sizes = []

    def record(run, _device):
        outputs = run()
        sizes.append(len(outputs[0]))
        return lambda: tuple(static.copy_(new) for static, new in zip(outputs, run(), strict=True))

    monkeypatch.setitem(replay.RECORDERS, "cpu", record)
    return sizes


def check_losses_and_gradients(loss, device):
    replayed, generator, results = replay.Replayed(loss), torch.Generator().manual_seed(0), []
    for rows in (4, 3, 1, 19):
        images, constants = torch.randn(2, rows, 3, 5, 5, generator=generator).to(device)
        results.append((images.requires_grad_(), constants, replayed(images, constants)))
    for images, constants, losses in results:
        weights = torch.arange(1.0, len(images) + 1, device=device)
        torch.testing.assert_close(losses, expected := loss(images, constants))
        torch.testing.assert_close(*(torch.autograd.grad(each, images, weights) for each in (losses, expected)))


def wavy(images, constants):
    return (images.sin() * constants).sum((1, 2, 3))


def test_any_number_of_faces_is_served_by_a_few_fixed_shapes(recorded):
    check_losses_and_gradients(wavy, CPU)
    assert recorded == [4, 2, 16]


def test_a_failed_capture_is_tried_once_and_changes_no_result(monkeypatch, caplog):
    def fail(*_):
        raise RuntimeError("operation not permitted when stream is capturing")

    monkeypatch.setitem(replay.RECORDERS, "cpu", fail)
    check_losses_and_gradients(wavy, CPU)
    assert caplog.text.count("without a CUDA graph") == 3


def test_a_replayed_recogniser_gives_the_cloak_the_same_gradient(recorded, monkeypatch, layers_only):
    replayed = gradient_on(CPU)
    monkeypatch.delitem(replay.RECORDERS, "cpu")
    assert set(recorded) == {4} and F.cosine_similarity(replayed, gradient_on(CPU)).min() > 0.99


def test_a_step_of_the_optimiser_calls_nothing_that_would_wait_for_a_gpu(layers_only):
    called = set()

    class Watch(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            called.add(function.__name__)
            return function(*args, **kwargs or {})

    attack, start = attack_on(CPU)
    attack.iterate(start, 0.95, 1)
    with Watch():
        attack.iterate(start, 0.95, 1)
    waiting = {"item", "tolist", "cpu", "numpy", "nonzero", "tensor", "new_tensor", "__bool__", "__float__", "__int__"}
    assert "conv2d" in called and not called & waiting


def test_photos_that_arrive_during_a_batch_share_the_next_and_each_gets_its_own_cloak(monkeypatch):
    monkeypatch.setitem(GROWTH, "strong", replace(GROWTH["strong"], steps=(6,), pull=0))
    monkeypatch.setitem(batches.POOLS, "cpu", pool := batches._Pool())
    sizes, grow, begun = [], batches.grow, threading.Event()

    def slow_at_first(canvases, *args):
        sizes.append(len(canvases))
        if begun.is_set():
            return grow(canvases, *args)
        begun.set()
        wait_for(lambda: len(pool.waiting) == 2)
        raise torch.OutOfMemoryError("CUDA out of memory.")

    monkeypatch.setattr(batches, "grow", slow_at_first)
    heads = [photos.astronaut().crop((130, 20, 320, 220)), photos.hopper().reduce(2)]
    with ThreadPoolExecutor(3) as threads:
        first = threads.submit(Protector(CLOAK).protect, photos.saved(heads[0]))
        assert begun.wait(60)
        results = list(threads.map(Protector(replace(CLOAK, strength="strong")).protect, map(photos.saved, heads)))
    assert first.exception().code == "out_of_memory" and sizes == [1, 2]
    assert all(max(result.report.faces[0].similarity.values()) < 0.75 for result in results)


@needs_cuda
@pytest.mark.parametrize("loss", [wavy, lambda images, constants: wavy(images, constants) + 0 * images.sum().item()])
def test_a_cuda_graph_agrees_with_the_plain_loss_also_if_it_cannot_be_captured(loss, caplog):
    check_losses_and_gradients(loss, CUDA)
    assert ("without a CUDA graph" in caplog.text) == (loss is not wavy)


@needs_cuda
def test_the_gpus_gradient_agrees_with_the_cpus_and_its_optimiser_never_waits(caplog):
    assert F.cosine_similarity(gradient_on(CUDA), gradient_on(CPU)).min() > 0.9
    attack, start = attack_on(CUDA)
    attack.iterate(start, 0.95, 1)
    torch.cuda.set_sync_debug_mode("error")
    try:
        attack.iterate(start, 0.95, 2)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert "without a CUDA graph" not in caplog.text


@needs_a_gpu
def test_a_cloak_from_a_gpu_hides_a_face():
    report = Protector(replace(CLOAK, device="auto", strength="strong")).protect(photos.saved(photos.head())).report
    assert (report.status, report.warnings) == ("protected", ())
