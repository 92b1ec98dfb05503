#include "process/samples.h"

#include "interpreter/call_sites.h"
#include "interpreter/peek.h"
#include "kernspan_python.h"
#include "process/thread_files.h"
#include "trace/writer.h"

#include <unistd.h>

enum {
    MAX_THREADS = 1024,
    MAX_READ_ATTEMPTS = 8,
    MAX_GIL_SEARCHES = 8,
    PTHREAD_SEARCH_BYTES = 1024
};

typedef struct {
    uintptr_t state, handle; /* its PyThreadState and its pthread_t */
    pid_t id;
    uint64_t round;                             /* the last round that found it */
    uint64_t time_ns, running_ns, core_wait_ns; /* the clock and its totals when it was last looked at */
    uint32_t call_site;
    KspanSeen seen;
    KspanSample *sample; /* its last sample, if that is in the writer's current chunk */
} PythonThread;

static PythonThread threads[MAX_THREADS];

static struct {
    Writer writer;
    size_t thread_count;
    uint64_t round;
    uintptr_t gil;
    int gil_searches;
} sampler;

/* Python knows a thread by its pthread_t, which points to the C library's record of it. The sampler's own
 * record shows where the kernel's id is kept. */
static pid_t id_of(Peek *peek, uintptr_t handle)
{
    static size_t offset;
    pid_t own = offset ? 0 : gettid();
    for (size_t at = sizeof own; !offset && at < PTHREAD_SEARCH_BYTES; at += sizeof own)
        if (peek_int(peek, (uintptr_t)pthread_self() + at) == own)
            offset = at;
    return offset ? peek_int(peek, handle + offset) : 0;
}

static bool is_known_state(uintptr_t state)
{
    for (size_t i = 0; i < sampler.thread_count; i++)
        if (threads[i].state == state)
            return true;
    return false;
}

static void note_thread(Peek *peek, uintptr_t state, uintptr_t handle)
{
    size_t i = 0;
    while (i < sampler.thread_count && (threads[i].state != state || threads[i].handle != handle))
        i++;
    if (i == MAX_THREADS)
        return;
    if (i == sampler.thread_count)
        threads[sampler.thread_count++] = (PythonThread){state, handle, .id = id_of(peek, handle)};
    threads[i].round = sampler.round;
}

/* A thread may leave the list while it is walked, so the walk is bounded. */
static void find_threads(void)
{
    Peek peek = {0};
    uintptr_t state = interpreter_first_thread();
    for (int count = 0; state && count < MAX_THREADS; count++) {
        uintptr_t next = peek_word(&peek, state + PYTHON_THREAD_NEXT);
        note_thread(&peek, state, peek_word(&peek, state + python.thread_id));
        state = next;
    }
}

static uintptr_t gil_holder(void)
{
    if (!sampler.gil && sampler.gil_searches++ < MAX_GIL_SEARCHES)
        sampler.gil = interpreter_find_gil(is_known_state);
    PythonGil gil = {0};
    if (sampler.gil)
        peek_bytes(&(Peek){0}, sampler.gil, &gil, sizeof gil);
    return gil.locked ? gil.last_holder : 0;
}

/* A new chunk unmaps the old one, and with it the samples that could still have been extended. */
static void write_sample(PythonThread *thread, const KspanSample *sample)
{
    for (size_t i = 0; sampler.writer.left < sizeof *sample && i < sampler.thread_count; i++)
        threads[i].sample = NULL;
    thread->sample = writer_append(&sampler.writer, sizeof *sample);
    if (thread->sample) {
        *thread->sample = *sample;
        record_commit(&thread->sample->head, KSPAN_SAMPLE, 0, sizeof *sample);
    }
}

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* The kernel reports a wait for a core only when it ends, so its beginning may belong to the last sample. */
static void add_earlier_core_wait(KspanSample *sample, uint64_t wait_ns)
{
    if (!sample)
        return;
    uint64_t not_running_ns = sample->end_ns - sample->start_ns - sample->running_ns;
    sample->core_wait_ns = least(sample->core_wait_ns + wait_ns, not_running_ns);
    sample->gil_wait_ns = least(sample->gil_wait_ns, not_running_ns - sample->core_wait_ns);
}

/* A thread that is found running was last blocked in the way in which the previous round found it. */
static void add_states(PythonThread *thread, KspanSample *sample, uint64_t running_ns)
{
    uint64_t total_wait_ns = thread_core_wait_ns(thread->id);
    uint64_t wait_ns = total_wait_ns - least(thread->core_wait_ns, total_wait_ns);
    uint64_t length_ns = sample->end_ns - sample->start_ns;
    sample->running_ns = least(running_ns - thread->running_ns, length_ns);
    sample->core_wait_ns = least(wait_ns, length_ns - sample->running_ns);
    add_earlier_core_wait(thread->sample, wait_ns - sample->core_wait_ns);
    thread->core_wait_ns = total_wait_ns;

    ThreadWait wait = thread_wait(thread->id);
    bool waits_for_gil = wait.is_blocked && sampler.gil && wait.futex - sampler.gil < PYTHON_GIL_BYTES;
    if (wait.is_blocked ? waits_for_gil : thread->seen == KSPAN_SEEN_AT_GIL)
        sample->gil_wait_ns = length_ns - sample->running_ns - sample->core_wait_ns;
    thread->seen = waits_for_gil     ? KSPAN_SEEN_AT_GIL
                   : wait.is_blocked ? KSPAN_SEEN_ASLEEP
                   : wait.is_known   ? KSPAN_SEEN_READY
                                     : KSPAN_SEEN_UNKNOWN;
}

/* A stack that changes during every attempt stays as it was. */
static void read_stack(PythonThread *thread)
{
    for (int attempt = 0; attempt < MAX_READ_ATTEMPTS; attempt++)
        if (call_sites_read(thread->state, &thread->call_site))
            return;
}

/* Returns false if the thread has ended. One that has not run since the last round has the same stack and the
 * same state, so its sample only gets longer. */
static bool look_at(PythonThread *thread, bool holds_gil)
{
    uint64_t running_ns;
    if (thread->id <= 0 || !thread_running_ns(thread->id, &running_ns))
        return false;
    uint64_t time_ns = now_ns(), start_ns = thread->time_ns ? thread->time_ns : time_ns;
    bool has_run = running_ns != thread->running_ns;
    KspanSample sample = {.thread = thread->id, .start_ns = start_ns, .end_ns = time_ns, .seen_ns = time_ns};
    if (has_run) {
        read_stack(thread);
        add_states(thread, &sample, running_ns);
    } else if (thread->seen == KSPAN_SEEN_AT_GIL) {
        sample.gil_wait_ns = time_ns - start_ns;
    }
    sample.call_site = thread->call_site;
    sample.holds_gil = holds_gil;
    sample.seen = thread->seen;
    if (has_run || !thread->sample) {
        write_sample(thread, &sample);
    } else {
        STORE(thread->sample->end_ns, time_ns);
        STORE(thread->sample->gil_wait_ns, thread->sample->gil_wait_ns + sample.gil_wait_ns);
    }
    thread->time_ns = time_ns;
    thread->running_ns = running_ns;
    return true;
}

void samples_take(void)
{
    if (sampler.round++ == 0)
        sampler.writer = (Writer){.kind = KSPAN_CHUNK_HOST, .thread = getpid()};
    find_threads();
    uintptr_t holder = gil_holder();
    for (size_t i = sampler.thread_count; i-- > 0;)
        if (threads[i].round != sampler.round || !look_at(&threads[i], threads[i].state == holder))
            threads[i] = threads[--sampler.thread_count];
}

void samples_forget(void)
{
    sampler.thread_count = 0;
}

void samples_after_fork(void)
{
    sampler = (__typeof__(sampler)){0};
}
