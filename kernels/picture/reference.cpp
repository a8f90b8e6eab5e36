#include "kernels/picture/reference.hpp"

namespace faceveil::kernels::picture::reference {

void copy(const Copy& job, const std::uint8_t* source, std::uint8_t* target) {
  for (int y = 0; y < job.height; ++y) {
    for (int x = 0; x < job.width; ++x) job.to.store(target, x, y, job.value_at(source, x, y));
  }
}

void fill(const Fill& job, std::uint8_t* target) {
  for (int y = 0; y < job.height; ++y) {
    for (int x = 0; x < job.width; ++x) job.to.store(target, x, y, job.value);
  }
}

}  // namespace faceveil::kernels::picture::reference
