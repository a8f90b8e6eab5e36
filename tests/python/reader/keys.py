"""Key files."""

import hashlib
import re

from .newhope import NewHope
from .notation import D, H, open_gcm, pad, require
from .xwing import XWing

KINDS = ["public", "secret", "locked"]


def read(path, passphrase=b""):
    """The scheme's name, and pk or d."""
    text = path.read_text("utf-8-sig").lower()
    title = re.search(r"^\s*faceveil\s+(public|secret|locked)\s+key\s+v1\s+(\w+)\s*$", text, re.M)
    require(title, "not a key file")
    kind, scheme = title.groups()
    body = bytes.fromhex("".join(text[title.end() :].split()))
    payload, name = body[:-8], pad(scheme, 16)
    checksum = H(D("fv checksum") + bytes([KINDS.index(kind)]) + name + payload, 8)
    require(checksum == body[-8:], "damaged key file")
    if kind == "locked":
        salt, n = H(D("fv lock") + name + payload[:17]), 2 ** payload[0]
        lock = hashlib.scrypt(passphrase, salt=salt, n=n, r=8, p=1, maxmem=2**31 - 1, dklen=32)
        payload = open_gcm(lock, payload[17:])
    return scheme, payload


def identity(path, passphrase=b""):
    scheme, d = read(path, passphrase)
    return XWing(d) if scheme == "mlkem768" else NewHope(scheme, d)
