#include "trace/thread.h"

#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

/* A new chunk normally takes well under a millisecond. */
#define LEAST_STALL_NS (10 * MILLISECOND_NS)

THREAD_LOCAL Thread *this_thread;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Thread *all_threads, *unused_threads;
static pthread_key_t exit_key;
static bool has_exit_key;

void thread_abandon_call(Thread *thread)
{
    CallRecord *record = thread->calls[--thread->call_count].record;
    STORE(thread->launching, false);
    if (record) {
        record->call.result = KSPAN_RESULT_UNWOUND;
        STORE(record->call.end_ns, now_ns());
    }
}

static void thread_ends(void *state)
{
    Thread *thread = state;
    if (thread != this_thread)
        return;
    while (thread->call_count)
        thread_abandon_call(thread);
    /* A cancelled thread leaves its ranges open, so they are ended here. */
    for (uint32_t i = 0; i < thread->range_count; i++)
        if (thread->ranges[i].record)
            STORE(thread->ranges[i].record->end_ns, now_ns());
    writer_close(&thread->writer);
    this_thread = NULL;
    LOCKED(&lock);
    thread->next_unused = unused_threads;
    unused_threads = thread;
}

static Thread *take_thread(void)
{
    LOCKED(&lock);
    if (!has_exit_key)
        has_exit_key = pthread_key_create(&exit_key, thread_ends) == 0;
    Thread *thread = unused_threads;
    if (thread) {
        unused_threads = thread->next_unused;
    } else if ((thread = permanent_memory(sizeof *thread))) {
        thread->next = all_threads;
        STORE(all_threads, thread);
    }
    return thread;
}

static bool is_named(const char *prefix)
{
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

Thread *thread_start(void)
{
    PRESERVE_THREAD_STATE;
    Thread *thread = take_thread();
    if (!thread)
        return NULL;
    thread->writer = (Writer){.kind = KSPAN_CHUNK_HOST, .thread = gettid()};
    thread->range_count = thread->open_operators = thread->open_steps = thread->ranges_too_deep = 0;
    thread->runs_autograd = is_named("pt_autograd");
    thread->autograd_pass = 0;
    thread->has_launched = false;
    this_thread = thread;
    if (has_exit_key)
        pthread_setspecific(exit_key, thread);
    return thread;
}

uint64_t thread_blocked_signals(void)
{
    sigset_t blocked;
    uint64_t bits;
    sigemptyset(&blocked);
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    memcpy(&bits, &blocked, sizeof bits);
    return bits;
}

static size_t size_of(const void *record)
{
    return record ? 8 * (size_t)((const KspanHead *)record)->words : 0;
}

/* Copies an open record into the writer's new chunk, and returns the copy. */
static void *carry_over(Writer *writer, void *record)
{
    if (!size_of(record))
        return record;
    const KspanHead *head = record;
    KspanHead *copy = writer_reserve(writer, size_of(record));
    memcpy(copy + 1, head + 1, size_of(record) - sizeof *head);
    record_commit(copy, head->type, head->flags | KSPAN_CARRIED, size_of(record));
    if (head->type == KSPAN_RANGE && file_header->keep_last_bytes) {
        record_commit(record, head->type, head->flags | KSPAN_CONTINUED, size_of(record));
        STORE(((KspanRange *)record)->end_ns, now_ns());
    }
    return copy;
}

typedef struct {
    uint64_t start_ns;
    long sleeps;
} Waiting;

static Waiting waiting_begins(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return (Waiting){now_ns(), usage.ru_nvcsw};
}

/* A thread that has only waited for a core was not held up by the recorder. */
static void write_stall(Thread *thread, Waiting waiting)
{
    uint64_t end_ns = now_ns();
    if (end_ns - waiting.start_ns < LEAST_STALL_NS || waiting_begins().sleeps == waiting.sleeps)
        return;
    KspanStall *record = writer_reserve(&thread->writer, sizeof *record);
    *record = (KspanStall){.start_ns = waiting.start_ns, .end_ns = end_ns};
    record_commit(&record->head, KSPAN_STALL, 0, sizeof *record);
}

void *thread_reserve_in_new_chunk(Thread *thread, size_t bytes)
{
    Waiting waiting = waiting_begins();
    size_t carried = sizeof(KspanStall);
    for (uint32_t i = 0; i < thread->range_count; i++)
        carried += size_of(thread->ranges[i].record);
    for (uint32_t i = 0; i < thread->call_count; i++)
        carried += size_of(thread->calls[i].record);
    Chunk old;
    if (!writer_advance(&thread->writer, carried + bytes, &old))
        return NULL;
    for (uint32_t i = 0; i < thread->range_count; i++)
        thread->ranges[i].record = carry_over(&thread->writer, thread->ranges[i].record);
    for (uint32_t i = 0; i < thread->call_count; i++)
        thread->calls[i].record = carry_over(&thread->writer, thread->calls[i].record);
    file_release_chunk(old);
    write_stall(thread, waiting);
    return writer_reserve(&thread->writer, bytes);
}

bool threads_are_launching(void)
{
    for (Thread *thread = LOAD(all_threads); thread; thread = thread->next)
        if (LOAD(thread->launching))
            return true;
    return false;
}

void thread_after_fork(void)
{
    pthread_mutex_init(&lock, NULL);
    /* If the fork happened inside a wrapped call, the child must not complete that call's record in the
     * parent's file. */
    for (uint32_t i = 0; this_thread && i < this_thread->call_count; i++)
        this_thread->calls[i].record = NULL;
    this_thread = all_threads = unused_threads = NULL;
}
