"""How a daemon shows that it knows a client's token, without either side sending it."""

import hashlib
import hmac


def key_of(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()[:16]


def proof_of(token: str, port: int, nonce: str) -> str:
    """The port is part of it, so that an impostor cannot pass on the answer of a daemon on another port."""
    return hmac.new(token.encode(), f"photoveil:{port}:{nonce}".encode(errors="replace"), "sha256").hexdigest()
