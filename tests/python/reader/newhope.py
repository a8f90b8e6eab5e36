"""The NewHope schemes. A polynomial is a row, so that a face's groups go through together."""

import struct

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms

from .notation import D, H, key_digest, pad, require

Q = 12289
SCHEMES = {"newhope1024": (1, 1024, 8, 7), "newhope2048": (2, 2048, 4, 5846)}


def pack(p, d):
    columns = p.reshape(len(p), -1, 32).transpose(0, 2, 1)
    bits = ((columns[..., None] >> np.arange(d)) & 1).astype(np.uint8)
    words = bits.reshape(len(p), 32, -1, 16).transpose(0, 2, 1, 3)
    return np.packbits(words.reshape(len(p), -1), axis=1, bitorder="little")


def unpack(data, d):
    words = np.unpackbits(data, axis=1, bitorder="little").reshape(len(data), -1, 32, 16)
    columns = words.transpose(0, 2, 1, 3).reshape(len(data), 32, -1, d) @ (1 << np.arange(d))
    return columns.transpose(0, 2, 1).reshape(len(data), -1)


def transform(p, matrix):
    """The sums stay below 2^53, so doubles are exact."""
    return ((p % Q) @ matrix).astype(np.int64) % Q


class NewHope:
    def __init__(self, scheme, d):
        self.number, n, self.k, psi = SCHEMES[scheme]
        self.n, self.G = n, n // 8
        powers = np.array([pow(psi, e, Q) for e in range(2 * n)], dtype=np.float64)
        at = np.arange(n)
        swapped = 1024 * (at // 1024) + 32 * (at % 32) + at % 1024 // 32
        i = np.array([int(f"{x:0{n.bit_length() - 1}b}"[::-1], 2) for x in swapped])
        exponents = np.outer(at, 2 * i + 1)
        self.ntt = powers[exponents % (2 * n)]
        self.intt = (powers * pow(n, -1, Q) % Q)[-exponents.T % (2 * n)]

        seeds = H(D("fv keygen") + pad(scheme, 16) + d, 64)
        rho, sigma = seeds[:32], seeds[32:]
        words = np.frombuffer(H(D("fv expand") + pad(scheme, 16) + rho, 8 * n), "<u2")
        self.a = words[words < 5 * Q][:n].astype(np.int64) % Q
        self.s, e, _ = transform(self.noise([sigma]), self.ntt)
        self.b = (self.a * self.s + e) % Q
        self.pk = rho + pack(self.b, 14).tobytes()
        self.digest = key_digest(scheme, self.pk)

    def noise(self, coins):
        """noise(coin, j), for j = 0, 1 and 2."""
        ciphers = [Cipher(algorithms.ChaCha20(coin, bytes(16)), None) for coin in coins]
        streams = b"".join(cipher.encryptor().update(bytes(96 * 64)) for cipher in ciphers)
        bits = np.unpackbits(np.frombuffer(streams, np.uint8), bitorder="little")
        ones = bits.reshape(-1, 3, 32, self.n // 32, 2 * self.k).sum(4, dtype=np.int64)
        return ones.transpose(1, 0, 3, 2).reshape(3, -1, self.n) - self.k

    def encrypt(self, m, coins):
        n0, n1, n2 = self.noise(coins)
        e = transform(n0, self.ntt)
        c1 = (self.a * e + transform(n1, self.ntt)) % Q
        c2 = (transform(self.b * e, self.intt) + n2 + 6144 * unpack(m, 1)) % Q
        return np.hstack([pack(c1, 14), pack((16 * c2 + 6144) // Q % 16, 4)]).tobytes()

    def decrypt(self, sealed):
        groups = np.frombuffer(sealed, np.uint8).reshape(-1, 18 * self.G)
        c1, c2 = unpack(groups[:, : 14 * self.G], 14), unpack(groups[:, 14 * self.G :], 4)
        v = ((Q * c2 + 8) // 16 - transform(c1 * self.s, self.intt)) % Q
        return pack(((v >= 3073) & (v <= 9216)).astype(np.int64), 1)

    def open_header(self, header):
        z = self.decrypt(header)
        coin = H(D("fv header") + self.digest + z.tobytes())
        require(self.encrypt(z, [coin]) == header, "wrong key or header")
        return H(D("fv recording") + self.digest + z.tobytes())

    def open_record(self, kr, record):
        if not record.sealed:
            return b""
        groups = self.decrypt(record.sealed)
        prefix = D("fv group") + kr
        coins = [H(prefix + struct.pack("<Q", g) + m.tobytes()) for g, m in enumerate(groups)]
        require(self.encrypt(groups, coins) == record.sealed, "sealed bytes were changed")
        face, plain = b"", groups.tobytes()
        for length in record.planes:
            end = length + -length % self.G
            require(not any(plain[length:end]), "padding is not zero")
            face, plain = face + plain[:length], plain[end:]
        return face
