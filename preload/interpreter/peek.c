#include "interpreter/peek.h"

#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

static bool copy(void *to, size_t bytes, const struct iovec from[], size_t count)
{
    return process_vm_readv(getpid(), &(struct iovec){to, bytes}, 1, from, count, 0) == (ssize_t)bytes;
}

int peek_try(void)
{
    char from = 0, to;
    return copy(&to, 1, &(struct iovec){&from, 1}, 1) ? 0 : errno;
}

static bool load_page(Peek *peek, uintptr_t page)
{
    if (page != peek->page_address)
        peek->page_address =
            copy(peek->page, PEEK_PAGE, &(struct iovec){(void *)page, PEEK_PAGE}, 1) ? page : 0;
    return peek->page_address != 0;
}

bool peek_bytes(Peek *peek, uintptr_t address, void *bytes, size_t count)
{
    if (peek->direct && address >= PEEK_PAGE) {
        memcpy(bytes, (const void *)address, count);
        return true;
    }
    for (size_t done = 0, part; done < count; done += part) {
        size_t offset = (address + done) % PEEK_PAGE;
        if (!load_page(peek, address + done - offset)) {
            memset(bytes, 0, count);
            peek->failed = true;
            return false;
        }
        part = count - done < PEEK_PAGE - offset ? count - done : PEEK_PAGE - offset;
        memcpy((char *)bytes + done, peek->page + offset, part);
    }
    return true;
}

#define DEFINE_PEEK(name, Type)                                                                              \
    Type name(Peek *peek, uintptr_t address)                                                                 \
    {                                                                                                        \
        Type value;                                                                                          \
        peek_bytes(peek, address, &value, sizeof value);                                                     \
        return value;                                                                                        \
    }
DEFINE_PEEK(peek_word, uintptr_t)
DEFINE_PEEK(peek_int, int32_t)
DEFINE_PEEK(peek_byte, uint8_t)

void peek_words(Peek *peek, uintptr_t addresses[], size_t count)
{
    for (size_t i = 0; peek->direct && i < count; i++)
        addresses[i] = peek_word(peek, addresses[i]);
    for (size_t done = 0, part; !peek->direct && done < count; done += part) {
        struct iovec from[MOST_PEEKED_WORDS];
        for (part = 0; part < MOST_PEEKED_WORDS && done + part < count; part++)
            from[part] = (struct iovec){(void *)addresses[done + part], sizeof(uintptr_t)};
        peek->failed |= !copy(addresses + done, part * sizeof(uintptr_t), from, part);
    }
}
