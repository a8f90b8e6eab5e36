// How a program's heap treats large blocks.
#pragma once

#include <malloc.h>

namespace faceveil::cli {

// Or the memory of each frame or batch goes back to the system, to be faulted in again for the
// next. glibc takes up to 32 MiB.
inline void reuse_freed_blocks([[maybe_unused]] int up_to_mib) {
#ifdef __GLIBC__
  mallopt(M_MMAP_THRESHOLD, up_to_mib << 20);
  mallopt(M_TRIM_THRESHOLD, 4 * up_to_mib << 20);
#endif
}

// For a program that runs for long. Its threads come and go, and each of glibc's many arenas
// would in time grow to the most that it was ever asked for. Call it before any thread.
inline void share_few_arenas() {
#ifdef __GLIBC__
  mallopt(M_ARENA_MAX, 2);
#endif
}

inline void return_freed_blocks() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace faceveil::cli
