"""The scheme mlkem768."""

import hashlib
import struct

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from kyber_py.ml_kem import ML_KEM_768

from .notation import HMAC, D, H, Refused, key_digest, open_gcm, xor

LABEL = bytes.fromhex("5c2e2f2f5e5c")


class XWing:
    number = 3

    def __init__(self, d):
        seeds = H(d, 96)
        ek, self.dk = ML_KEM_768.key_derive(seeds[:64])
        self.v = X25519PrivateKey.from_private_bytes(seeds[64:])
        self.pk = ek + self.v.public_key().public_bytes_raw()
        self.digest = key_digest("mlkem768", self.pk)

    def open_header(self, header):
        entries, tag = header[:-32], header[-32:]
        for c, point, wrapped in struct.iter_unpack("1088s32s32s", entries):
            s = ML_KEM_768.decaps(self.dk, c)
            t = self.v.exchange(X25519PublicKey.from_public_bytes(point))
            ss = hashlib.sha3_256(s + t + point + self.pk[-32:] + LABEL).digest()
            K = xor(wrapped, H(D("fv wrap") + self.digest + ss))
            if HMAC(H(D("fv list key") + K), D("fv list") + entries) == tag:
                return K
        raise Refused("wrong key or header")

    def open_record(self, kr, record):
        return open_gcm(kr, record.sealed)
