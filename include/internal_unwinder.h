/* The library with which the recorder takes stacks, and Debian's package of it. `kernspan doctor` looks for
 * it too. */
#pragma once

#ifdef __aarch64__
#define UNWINDER_LIBRARY "libgcc_s.so.1"
#define UNWINDER_NAME "libgcc_s"
#define UNWINDER_PACKAGE "libgcc-s1"
#else
#define UNWINDER_LIBRARY "libunwind.so.8"
#define UNWINDER_NAME "libunwind"
#define UNWINDER_PACKAGE "libunwind8"
#endif
