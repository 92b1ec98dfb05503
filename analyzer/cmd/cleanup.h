/* Removes half-written files and folders if the command is killed by a signal or runs out of memory. */
#pragma once

typedef struct CleanupEntry CleanupEntry;

/* Registers a path for removal. The first call installs the signal handlers. */
CleanupEntry *cleanup_add(const char *path);

/* The path is then left alone. `entry` may be NULL. */
void cleanup_cancel(CleanupEntry *entry);

/* Removes every registered path. It is safe to call from a signal handler. */
void cleanup_run(void);
