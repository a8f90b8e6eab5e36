// All that shapes an output besides its input, as a hash. Two ways to ask for the same thing, such
// as another order of recipients or a default that is spelt out, give the same recipe.
#pragma once

#include <string>
#include <vector>

#include "faceveil/evidence.hpp"

namespace faceveil {

// Throws Error if the model that the options name cannot be read.
std::string encryption_recipe(const std::vector<PublicKey>& recipients,
                              const EncryptOptions& options);

std::string decryption_recipe(const DecryptOptions& options);
std::string resealing_recipe(const std::vector<PublicKey>& recipients,
                             const ResealOptions& options);

}  // namespace faceveil
