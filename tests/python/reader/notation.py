"""The notation of docs/formats/packets.md. Nothing in this reader is constant-time."""

import hashlib
import hmac

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM


class Refused(Exception):
    pass


def require(condition, why):
    if not condition:
        raise Refused(why)


def H(x, length=32):
    return hashlib.shake_256(x).digest(length)


def pad(text, length):
    return text.encode("ascii").ljust(length, b"\0")


def D(label):
    return pad(label, 15) + b"\1"


def HMAC(key, x):
    return hmac.digest(key, x, "sha256")


def sha256(x):
    return hashlib.sha256(x).digest()


def xor(a, b):
    return bytes(x ^ y for x, y in zip(a, b, strict=True))


def key_digest(scheme, pk):
    return H(D("fv public key") + pad(scheme, 16) + pk)


def open_gcm(key, sealed):
    try:
        return AESGCM(key).decrypt(bytes(12), sealed, None)
    except InvalidTag:
        raise Refused("sealed bytes were changed") from None
