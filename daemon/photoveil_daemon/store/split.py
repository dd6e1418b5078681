"""The weak machine's side of the APF paper's split: where its probe gradients are sent."""

import ipaddress
import ssl
import urllib.request
from contextlib import suppress
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator
from yarl import URL

from photoveil_daemon.store.home import Home
from photoveil_daemon.store.stored import read_stored

ROUTE = "/split/v1/enhance"


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


class Remote(BaseModel):
    """Called with a probe gradient, it answers the noise. It raises OSError when it cannot."""

    model_config = ConfigDict(frozen=True)

    version: Literal[1] = 1
    url: str
    token: str = Field(repr=False, pattern=r"^[\w-]+$")
    certificate: str | None = None
    """The server's own certificate, as PEM, when no authority has signed it."""

    @field_validator("url")
    @classmethod
    def _private_in_transit(cls, url: str) -> str:
        parts = URL(url)
        if not parts.host or not (parts.scheme == "https" or (parts.scheme == "http" and is_loopback(parts.host))):
            raise ValueError("beyond this machine it must be https://, or else go through an SSH tunnel")
        return str(parts.origin())

    def __call__(self, gradient: bytes) -> bytes:
        # Only these handlers: neither a proxy nor a redirect may take the gradient and the token elsewhere.
        opener = urllib.request.OpenerDirector()
        opener.add_handler(urllib.request.HTTPHandler())
        opener.add_handler(urllib.request.HTTPSHandler(context=ssl.create_default_context(cadata=self.certificate)))
        request = urllib.request.Request(self.url + ROUTE, gradient, {"Authorization": f"Bearer {self.token}"})
        with opener.open(request, timeout=15) as answer:
            if answer.status != 200:
                raise OSError("it refused the token" if answer.status == 401 else f"it answered HTTP {answer.status}")
            return answer.read(len(gradient) + 1)


def load_remote(home: Home) -> Remote | None:
    advice = "Cloaks are made on this machine meanwhile. Run `photoveil split use` again, or `photoveil split off`."
    return read_stored(home.split, Remote, advice)
