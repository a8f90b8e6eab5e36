// Erasure and key rotation are one protocol. Whoever has the columns adds a uniform mask and fresh
// noise; whoever has the key decrypts, zeroes some slots and encrypts afresh; then the mask comes
// off. The key holder sees no template, and the columns' noise starts anew. Without the fresh noise
// it would know the rest from the last refresh, and the mask's rounding would give the mask away.
#pragma once

#include <functional>

#include "host/gallery/idface/column_cipher.hpp"

namespace faceveil::host::idface {

// The key holder's part: `masked` is encrypted by `to` instead, with zero in every slot but those
// that are kept.
void reencrypt(const ColumnCipher& from, const ColumnCipher& to, const Slots& kept,
               std::span<Ciphertext> masked);

// Calls that, here or on another machine.
using KeyHolder = std::function<void(const Slots& kept, std::span<Ciphertext> masked)>;

// The other part, which needs no key.
void refresh(const ColumnCipher& cipher, const KeyHolder& holder, const Slots& kept,
             std::span<Ciphertext> columns);

}  // namespace faceveil::host::idface
