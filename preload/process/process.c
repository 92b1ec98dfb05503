#include "process/process.h"

#include "base/options.h"
#include "base/table.h"
#include "device/timing.h"
#include "interpreter/call_sites.h"
#include "process/helper.h"
#include "process/sampler.h"
#include "process/slow_steps.h"
#include "process/window.h"
#include "trace/definitions.h"
#include "trace/file.h"
#include "trace/ledger.h"
#include "trace/stacks.h"
#include "trace/thread.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool process_called_cuda, process_uses_device;

static pthread_mutex_t start_lock = PTHREAD_MUTEX_INITIALIZER;
/* The pid of the process that started recording, or 0. A child of vfork shares this memory, and sees that its
 * own pid is different. */
static pid_t started_in;
static bool forked;
static const char *framework;

static void after_fork(void)
{
    PRESERVE_THREAD_STATE;
    pthread_mutex_init(&start_lock, NULL);
    started_in = 0;
    forked = true;
    process_called_cuda = process_uses_device = false;
    system_after_fork();
    table_after_fork();
    file_after_fork();
    definitions_after_fork();
    thread_after_fork();
    stacks_after_fork();
    timing_after_fork();
    window_after_fork();
    ledger_after_fork();
    slow_steps_after_fork();
    helper_after_fork();
    call_sites_after_fork();
    sampler_after_fork();
}

static void at_exit(int status, void *unused)
{
    (void)unused;
    process_end(KSPAN_EXITED, status);
    if (options.first_process == getpid() && !LOAD(started_in) && !options.quiet &&
        access(options.output, F_OK) != 0)
        print_message(
            "nothing was recorded: the program opened no range, and called no CUDA that could be seen. With "
            "the static runtime, nvcc's default, that takes a working driver; `kernspan doctor` checks it.");
}

/* This takes no lock, because it calls the loader, and may itself be called from another library's
 * constructor, which holds the loader's lock. */
__attribute__((constructor)) void process_prepare(void)
{
    static bool begun, done;
    static THREAD_LOCAL bool preparing;
    if (LOAD(done) || preparing)
        return;
    PRESERVE_THREAD_STATE;
    if (EXCHANGE(begun, true)) {
        for (uint64_t deadline = now_ns() + SECOND_NS; !LOAD(done) && now_ns() < deadline;)
            sched_yield();
        return;
    }
    preparing = true;
    options_read();
    pthread_atfork(NULL, NULL, after_fork);
    on_exit(at_exit, NULL);
    STORE(done, true);
}

static void define_properties(void)
{
    static char text[8192];
    definitions_add(KSPAN_PROPERTY, KSPAN_COMMAND, text,
                    read_small_file("/proc/self/cmdline", text, sizeof text));
    if (gethostname(text, sizeof text) == 0)
        definitions_add(KSPAN_PROPERTY, KSPAN_HOST_NAME, text, strlen(text));
    options_describe(text, sizeof text);
    definitions_add(KSPAN_PROPERTY, KSPAN_OPTIONS, text, strlen(text));
    definitions_add(KSPAN_PROPERTY, KSPAN_RECORDER_VERSION, KERNSPAN_VERSION, strlen(KERNSPAN_VERSION));
    if (framework)
        definitions_property(KSPAN_FRAMEWORK, "%s", framework);
    if (options.warning[0])
        note("%s", options.warning);
    if (options.foreign_nvtx_tool)
        note("NVTX ranges are missing: NVTX_INJECTION64_PATH names another tool.");
}

void process_name_framework(const char *name_and_version)
{
    PRESERVE_THREAD_STATE;
    LOCKED(&start_lock);
    framework = permanent_text(name_and_version, strlen(name_and_version));
    if (started_in)
        definitions_property(KSPAN_FRAMEWORK, "%s", name_and_version);
}

/* Returns false if another thread has already opened the trace. */
static bool open_trace(KspanFile *header)
{
    LOCKED(&start_lock);
    if (started_in)
        return false;
    file_create(header);
    define_properties();
    if (options.stacks != STACKS_OFF)
        interpreter_find();
    window_start();
    STORE(started_in, getpid());
    return true;
}

static pid_t named_parent, named_in;

void process_name_parent(pid_t parent)
{
    named_parent = parent;
    named_in = getpid();
    if (process_has_started())
        STORE(file_header->parent_pid, parent);
}

void process_start(void)
{
    if (LOAD(started_in))
        return;
    PRESERVE_THREAD_STATE;
    process_prepare();
    KspanFile header = {.optional_features =
                            KSPAN_FEATURE_ALL_CALLS | KSPAN_FEATURE_LEDGER | KSPAN_FEATURE_RELEASES,
                        .pid = getpid(),
                        .parent_pid = named_in == getpid() ? named_parent : getppid(),
                        .run_start_unix_ns = options.run_start_unix_ns,
                        .start_ns = now_ns(),
                        .start_unix_ns = clock_ns(CLOCK_REALTIME),
                        .keep_last_bytes = options.keep_last_bytes,
                        .flags = forked ? KSPAN_FILE_FORKED : 0,
                        .cpu_count = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN)};
    header.alive_ns = header.start_ns;
    options_read_rank(&header.rank, &header.world_size);
    if (open_trace(&header)) {
        helper_start();
        sampler_start();
    }
}

bool process_has_started(void)
{
    return LOAD(started_in) != 0;
}

void process_first_cuda_call(void (*prepare)(void))
{
    PRESERVE_THREAD_STATE;
    process_start();
    if (options.stacks != STACKS_OFF)
        stacks_load();
    LOCKED(&start_lock);
    if (process_called_cuda)
        return;
    prepare();
    STORE(process_called_cuda, true);
}

void process_note_device_use(void)
{
    SET_BITS(file_header->flags, KSPAN_FILE_USED_DEVICE);
    STORE(process_uses_device, true);
}

void process_end(KspanState state, int exit_status)
{
    if (LOAD(started_in) != getpid())
        return;
    PRESERVE_THREAD_STATE;
    helper_request(state == KSPAN_REPLACED ? HELPER_FLUSH : HELPER_FINISH);
    STORE(file_header->exit_status, exit_status & 0xff);
    STORE(file_header->alive_ns, now_ns());
    STORE(file_header->state, state);
}

void process_exec_failed(void)
{
    if (LOAD(started_in) == getpid())
        STORE(file_header->state, KSPAN_RUNNING);
}
