#include "kernels/common/secret.hpp"

namespace faceveil::kernels {

void classify(const void* /*memory*/, std::size_t /*bytes*/) {}
void declassify(const void* /*memory*/, std::size_t /*bytes*/) {}

}  // namespace faceveil::kernels
