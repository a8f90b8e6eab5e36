// Device keys as other software reads them: SubjectPublicKeyInfo, and PKCS #8 with the seed alone.
// Saber has no standard form, so its keys are the bytes of round 3, under labels of their own.
#pragma once

#include <string>

#include "host/puf/key_pairs.hpp"

namespace faceveil::host::puf {

std::string public_pem(DeviceScheme scheme, Bytes public_key);
kernels::SecretVector<char> private_pem(DeviceScheme scheme, Bytes private_key);

// SHA-256 of the bytes inside the public key's PEM, in hexadecimal.
std::string fingerprint(DeviceScheme scheme, Bytes public_key);
// The same from the text. Throws Error unless it holds one public key.
std::string fingerprint_of_pem(std::string_view text);

bool is_pem(std::string_view text);
// Both throw Error, quoting nothing, unless the text is such a key.
ByteString mldsa_public_key_in(std::string_view text);
SecretString mldsa_seed_in(std::string_view text);

}  // namespace faceveil::host::puf
