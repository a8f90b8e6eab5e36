"""Signed messages, certificates and revocations: docs/formats/signatures.md."""

import struct

from dilithium_py.ml_dsa import ML_DSA_44

from .notation import key_digest, require

SIZE = 2420


def verified(pk, context, signed):
    message, signature = signed[:-SIZE], signed[-SIZE:]
    require(ML_DSA_44.verify(pk, message, signature, context), "wrong signature")
    return message


def issued(authority, magic, context, signed):
    """The length or count, and the contents, of a certificate or a list of revocations."""
    message = verified(authority, context, signed)
    found, version, count, issuer = struct.unpack_from("<8sII16x32s", message)
    require((found, version, issuer) == (magic, 1, key_digest("mldsa44", authority)), "not issued")
    return count, message[64:]


def certified(authority, certificate):
    length, contents = issued(authority, b"FVCERTIF", b"faceveil certificate", certificate)
    require(len(contents) == 1312 + length, "bad certificate")
    return contents[:1312], contents[1312:].decode()


def revoked(authority, revocations):
    count, contents = issued(authority, b"FVREVOKE", b"faceveil revocations", revocations)
    require(len(contents) == 32 * count, "bad list of revocations")
    return [digest for (digest,) in struct.iter_unpack("32s", contents)]


def bodies(messages, context, trusted, revocations=()):
    """The bodies of one file's messages, if one key that counts has signed them all."""
    require(messages, "unsigned")
    starts = [36 + int.from_bytes(m[32:36], "little") for m in messages]
    certificates = [m[36:start] for m, start in zip(messages, starts, strict=True)]
    issuer = key_digest("mldsa44", trusted)
    known = [trusted, *(certified(trusted, c)[0] for c in certificates if c[32:64] == issuer)]
    signer = messages[0][:32]
    pk = next((pk for pk in known if key_digest("mldsa44", pk) == signer), None)
    require(pk and all(m[:32] == signer for m in messages), "unknown signer")
    require(signer not in revocations, "revoked signer")
    return [verified(pk, context, m)[start:] for m, start in zip(messages, starts, strict=True)]
