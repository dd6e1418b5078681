import asyncio
import shutil
import ssl
import subprocess
import threading
from contextlib import contextmanager

import numpy as np
import pytest
import torch
from aiohttp import web
from typer.testing import CliRunner

from photoveil import Options, Protector
from photoveil.find.detect import find_faces
from photoveil.protections.cloak.canvas import Canvases
from photoveil.runtime.model_set import load_models
from photoveil_daemon.cli import app
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.service.split_server import create_app
from photoveil_daemon.store.home import Home
from photoveil_daemon.store.settings import Overrides, Settings, engine_options
from photoveil_daemon.store.split import Remote
from photoveil_models.nets.instant import SHAPE
from tests import photos


@contextmanager
def strong_machine(tls=None):
    """The real server, and the body of each request that it gets."""
    bodies = []

    @web.middleware
    async def listen(request, handler):
        bodies.append(await request.read())
        return await handler(request)

    server, loop = create_app("secret", "cpu"), asyncio.new_event_loop()
    server.middlewares.append(listen)
    runner = web.AppRunner(server)
    loop.run_until_complete(runner.setup())
    loop.run_until_complete(web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start())
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        yield f"{'https' if tls else 'http'}://127.0.0.1:{runner.addresses[0][1]}", bodies
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()


def split(*args):
    return CliRunner().invoke(app, ["split", *map(str, args)], catch_exceptions=False)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("PHOTOVEIL_HOME", str(tmp_path))
    return Home.find()


def test_only_a_gradient_crosses_and_no_pixels(home):
    assert engine_options(home, Settings()).split is None
    with strong_machine() as (url, bodies):
        split("use", url, "--token", "secret")
        options = engine_options(home, Settings(), Overrides(retrieval="keep", strength="strong", seed=0))
        report = Protector(options).protect(photos.saved(photos.astronaut(), "PNG")).report
    assert (report.status, report.warnings) == ("protected", ())

    sent = np.frombuffer(b"".join(bodies), np.int8).reshape(SHAPE)  # all that crossed, to the byte
    pixels = np.asarray(photos.astronaut())
    canvas = Canvases.cut(pixels, find_faces(load_models(options).detector, pixels), torch.device("cpu")).pixels
    face = torch.nn.functional.adaptive_avg_pool2d(canvas, SHAPE[1])[0].mean(0)
    assert all(abs(np.corrcoef(plane.ravel(), face.ravel())[0, 1]) < 0.25 for plane in sent)

    split("off")
    assert engine_options(home, Settings()).split is None


def test_a_wrong_token_gets_nothing_and_the_cloak_is_made_here():
    with strong_machine() as (url, _):
        with pytest.raises(DaemonError, match="refused the token"):
            split("use", url, "--token", "guess")
        with pytest.raises(OSError, match="HTTP 400"):
            Remote(url=url, token="secret")(photos.saved(photos.landscape()))
        options = Options(retrieval="keep", split=Remote(url=url, token="guess"), strength="strong", seed=0)
        report = Protector(options).protect(photos.saved(photos.astronaut())).report
    assert report.status == "protected" and "cloak was made here" in report.warnings[0]


def test_neither_end_goes_beyond_loopback_without_tls(monkeypatch):
    monkeypatch.setattr(web, "run_app", lambda *_, **__: pytest.fail("it listened"))
    monkeypatch.setattr(Remote, "__call__", lambda *_: pytest.fail("it connected"))
    assert "SSH tunnel" in split("serve", "--host", "strong.invalid").output
    with pytest.raises(DaemonError, match="https"):
        split("use", "http://strong.invalid:7346", "--token", "secret")


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_tls_trusts_only_the_certificate_that_was_given(home):
    certificate, key = home.root / "cert.pem", home.root / "key.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=strong -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(certificate, key)
    with strong_machine(tls) as (url, bodies):
        with pytest.raises(DaemonError, match="CERTIFICATE_VERIFY_FAILED"):
            split("use", url, "--token", "secret")
        assert not bodies
        assert split("use", url, "--token", "secret", "--certificate", certificate).exit_code == 0
