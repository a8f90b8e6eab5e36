// A core dump would put a process's keys and faces on the disk.
#pragma once

namespace faceveil {

// From now on this process leaves no core dump, whether in a file or through a handler such as
// systemd-coredump, and only root can attach to it or read its memory. The library never calls
// this itself: a program that holds secret keys should.
void forbid_core_dumps();

}  // namespace faceveil
