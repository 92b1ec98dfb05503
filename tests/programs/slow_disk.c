/* Preload this to make each pwrite() of a program's main thread take 100 ms. */
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
ssize_t pwrite(int descriptor, const void *bytes, size_t count, off_t offset)
{
    if (gettid() == getpid())
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 100000000}, NULL);
    return syscall(SYS_pwrite64, descriptor, bytes, count, offset);
}
