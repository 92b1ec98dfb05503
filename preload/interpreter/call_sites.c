/* A stack is known by a hash of its frames, so one that was seen before costs only a walk over them. With f()
 * for the hash of a frame, the stack in which main calls forward, and forward calls linear, has the hash
 *
 *     f(linear) + K * (f(forward) + K * f(main))
 *
 * The part in brackets is the hash of the caller's stack. So a new stack finds its callers in the same table,
 * and only its new frames are turned into names and lines. */
#include "interpreter/call_sites.h"

#include "base/table.h"
#include "interpreter/code.h"
#include "kernspan_python.h"
#include "trace/definitions.h"

#define K UINT64_C(0x9e3779b97f4a7c15)

enum {
    MAX_DEPTH = 256, /* A deeper stack keeps its innermost frames. */
    MAX_CALL_SITES = 1 << 20
};

typedef struct {
    size_t depth;
    uintptr_t codes[MAX_DEPTH], instructions[MAX_DEPTH], files[MAX_DEPTH]; /* innermost first */
} Stack;

static Table by_hash;
static uint32_t last_id;
static bool is_full;
static bool is_trusted; /* A stack has been read through the kernel, and made sense. */

/* A new code object may get the address of one that was freed, as when a notebook's cell runs again. The
 * address of the file's name tells them apart. */
static inline uint64_t hash_frame(uintptr_t code, uintptr_t instruction, uintptr_t file)
{
    return hash_mix(code + (instruction << 32), file);
}

/* From 3.14 on, the lowest bit of a frame's pointer to its code is a tag. */
static inline uintptr_t without_tag(uintptr_t code)
{
    return code & ~(uintptr_t)1;
}

static uintptr_t current_frame(Peek *peek, uintptr_t thread)
{
    uintptr_t frame = peek_word(peek, thread + python.thread_frame);
    return frame && python.c_frame_frame >= 0 ? peek_word(peek, frame + python.c_frame_frame) : frame;
}

static void read_stack(Peek *peek, uintptr_t thread, Stack *stack)
{
    stack->depth = 0;
    uintptr_t frame = current_frame(peek, thread);
    for (int visited = 0; frame && visited < MAX_DEPTH; visited++) {
        if (!python.frame_owner || peek_byte(peek, frame + python.frame_owner) < PYTHON_FIRST_HIDDEN_OWNER) {
            uintptr_t code = without_tag(peek_word(peek, frame + python.frame_code));
            stack->codes[stack->depth] = code;
            stack->files[stack->depth] = code + python.code_file;
            stack->instructions[stack->depth++] = peek_word(peek, frame + python.frame_instruction);
        }
        frame = peek_word(peek, frame + python.frame_caller);
    }
    peek_words(peek, stack->files, stack->depth);
}

static uint32_t define(const CodePosition *position, uint32_t caller)
{
    KspanCallSite record = {.id = ADD(last_id, 1),
                            .caller = caller,
                            .file = definitions_name(position->file),
                            .function = definitions_name(position->function),
                            .line = position->line};
    if (record.id == MAX_CALL_SITES)
        note("The program has more than %d different Python stacks; further ones are not recorded.",
             MAX_CALL_SITES);
    if (record.id < MAX_CALL_SITES &&
        definitions_write((KspanType)KSPAN_CALL_SITE, &record, sizeof record, "", 0))
        return record.id;
    STORE(is_full, true);
    return 0;
}

/* Two threads that see a new stack at the same time may each give it an id. That is harmless. */
static bool intern(Peek *peek, const Stack *stack, uint32_t *call_site)
{
    uint64_t hash = 0;
    uint32_t caller = 0;
    for (size_t i = stack->depth; i-- > 0;) {
        hash = hash * K + hash_frame(stack->codes[i], stack->instructions[i], stack->files[i]);
        uint32_t id = (uint32_t)table_get(&by_hash, hash);
        CodePosition position;
        if (!id && !LOAD(is_full)) {
            if (!code_position_read(peek, stack->codes[i], stack->instructions[i], &position))
                return false;
            table_put(&by_hash, hash, id = define(&position, caller));
        }
        if (!(caller = id))
            break;
    }
    *call_site = caller;
    return true;
}

/* A generator loses its caller when it yields. So a stack that begins in one has changed while it was read.
 */
static bool is_torn(Peek *peek, const Stack *stack)
{
    return stack->depth > 0 && stack->depth < MAX_DEPTH / 2 &&
           peek_int(peek, stack->codes[stack->depth - 1] + python.code_flags) & PYTHON_RESUMABLE;
}

bool call_sites_read(uintptr_t thread, uint32_t *call_site)
{
    Peek peek = {0};
    Stack stack;
    read_stack(&peek, thread, &stack);
    return !is_torn(&peek, &stack) && !peek.failed && intern(&peek, &stack, call_site);
}

/* An interpreter that was modified may have another layout than its version has, and reading it directly
 * could crash. So the first stack is read through the kernel, where the system allows that. */
__attribute__((noinline)) static uint32_t read_own_slowly(uintptr_t thread)
{
    static bool is_unreadable;
    if (LOAD(is_full) || LOAD(is_unreadable))
        return 0;
    PRESERVE_THREAD_STATE;
    uint32_t call_site = 0;
    Peek peek = {.direct = LOAD(is_trusted) || peek_try() != 0};
    Stack stack;
    read_stack(&peek, thread, &stack);
    bool is_read = !peek.failed && intern(&peek, &stack, &call_site);
    if (call_site)
        STORE(is_trusted, true);
    else if (!is_read && !LOAD(is_trusted) && !EXCHANGE(is_unreadable, true))
        note("Python's lines are not recorded: this interpreter's frames are not those of CPython 3.%d.",
             python.minor);
    return call_site;
}

#define WORD_AT(address) (*(const uintptr_t *)(address))

/* This is read_stack() and intern() for a known stack, without any copying. It runs for each operator. */
uint32_t call_sites_read_own(void)
{
    uintptr_t thread = interpreter_own_thread();
    if (!thread || UNLIKELY(!LOAD(is_trusted)))
        return thread ? read_own_slowly(thread) : 0;
    uintptr_t frame = WORD_AT(thread + python.thread_frame);
    if (frame && python.c_frame_frame >= 0)
        frame = WORD_AT(frame + python.c_frame_frame);
    uint64_t hash = 0, factor = 1;
    for (int visited = 0; frame && visited < MAX_DEPTH; visited++) {
        if (!python.frame_owner ||
            *(const uint8_t *)(frame + python.frame_owner) < PYTHON_FIRST_HIDDEN_OWNER) {
            uintptr_t code = without_tag(WORD_AT(frame + python.frame_code));
            hash += factor * hash_frame(code, WORD_AT(frame + python.frame_instruction),
                                        WORD_AT(code + python.code_file));
            factor *= K;
        }
        frame = WORD_AT(frame + python.frame_caller);
    }
    uint32_t call_site = hash ? (uint32_t)table_get(&by_hash, hash) : 0;
    return LIKELY(call_site || !hash) ? call_site : read_own_slowly(thread);
}

void call_sites_after_fork(void)
{
    by_hash = (Table){0};
    last_id = 0;
    is_full = false;
}
