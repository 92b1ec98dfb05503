/* Reads memory of this process that another thread may free at any moment. The kernel does the copying, so a
 * bad address is an error and not a crash. A Peek keeps the last page that it read, because the frames of a
 * Python thread lie side by side. */
#pragma once

#include "base/system.h"

enum {
    PEEK_PAGE = 4096,
    MOST_PEEKED_WORDS = 64
};

/* A zeroed Peek is ready. Use a new one to see memory as it is now. */
typedef struct {
    bool direct; /* It reads without the kernel. Only for memory that cannot be freed meanwhile. */
    bool failed; /* A read has failed. */
    uintptr_t page_address;
    char page[PEEK_PAGE];
} Peek;

/* Returns 0 if the system lets a process read itself in this way, or else an errno value. */
int peek_try(void);

/* On failure, these give zeros. */
bool peek_bytes(Peek *peek, uintptr_t address, void *bytes, size_t count);
uintptr_t peek_word(Peek *peek, uintptr_t address);
int32_t peek_int(Peek *peek, uintptr_t address);
uint8_t peek_byte(Peek *peek, uintptr_t address);

/* Replaces each address by the word that it points to. It reads many words with one system call. */
void peek_words(Peek *peek, uintptr_t addresses[], size_t count);
