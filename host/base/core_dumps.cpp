#include "faceveil/core_dumps.hpp"

#include <sys/prctl.h>

namespace faceveil {

// The kernel ignores RLIMIT_CORE when core_pattern names a pipe.
void forbid_core_dumps() { prctl(PR_SET_DUMPABLE, 0, 0, 0, 0); }

}  // namespace faceveil
