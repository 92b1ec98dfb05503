/* Logs everything that CUPTI reports about a program, as JSON lines, without the recorder. Comparing the logs
 * of a GPU and of the simulated device shows where the doubles are wrong, and a report can be checked against
 * either log.
 *
 * CUDA loads this library from CUDA_INJECTION64_PATH. CUPTI_LOG_FOLDER names the folder for PID.jsonl, and
 * CUPTI_LOG_LIBRARY names the CUPTI to open if the program has not loaded one. */
#include <cupti.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    BUFFER_BYTES = 64 * 1024,
    MAX_NAME_BYTES = 2000,
    MAX_RECORD_BYTES = 512
};

// clang-format off
#define FUNCTIONS(X) \
    X(GetVersion) X(GetTimestamp) X(Subscribe) X(EnableDomain) X(ActivityRegisterCallbacks) X(ActivityEnable) \
    X(ActivityFlushAll) X(ActivityGetNextRecord) X(ActivityGetNumDroppedRecords)
// clang-format on

static struct {
#define FIELD(name) __typeof__ (&cupti##name)(name);
    FUNCTIONS(FIELD)
} cupti;

static int log_file = -1;
static pid_t owner;

/* Each line is one write(), so lines of different threads do not mix, and a kill loses none. */
__attribute__((format(printf, 2, 3))) static void log_line(const char *event, const char *format, ...)
{
    char fields[2 * MAX_NAME_BYTES + 2 * MAX_RECORD_BYTES], line[sizeof fields + 128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fields, sizeof fields, format, arguments);
    va_end(arguments);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    int length = snprintf(line, sizeof line, "{\"event\": \"%s\", \"at_ns\": %ld, \"thread\": %d, %s}\n",
                          event, now.tv_sec * 1000000000 + now.tv_nsec, gettid(), fields);
    if (write(log_file, line, (size_t)length) != length)
        perror("cupti_log");
}

/* Copies a name, and replaces each character that JSON would have to escape with a question mark. */
static const char *as_text(const char *name, char text[static MAX_NAME_BYTES])
{
    size_t length = 0;
    for (; name && name[length] && length < MAX_NAME_BYTES - 1; length++) {
        char c = name[length];
        text[length] = (char)(c < ' ' || c > '~' || c == '"' || c == '\\' ? '?' : c);
    }
    text[length] = '\0';
    return text;
}

#define LOGGED(call) log_line("setup", "\"call\": \"%s\", \"result\": %d", #call, (int)cupti.call)

static void flush(uint32_t flags)
{
    log_line("flush", "\"flags\": %u", flags);
    log_line("flushed", "\"result\": %d", (int)cupti.ActivityFlushAll(flags));
}

static void log_call(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    char symbol[MAX_NAME_BYTES];
    bool enters = call->callbackSite == CUPTI_API_ENTER;
    bool has_symbol = enters && call->context && strstr(call->functionName, "Launch") &&
                      strstr(call->functionName, "Kernel");
    log_line(enters ? "enter" : "exit",
             "\"domain\": %d, \"id\": %u, \"name\": \"%s\", \"correlation\": %u, \"context\": \"%p\", "
             "\"status\": %d, \"symbol\": \"%s\"",
             (int)domain, id, call->functionName, call->correlationId, (void *)call->context,
             !enters && call->functionReturnValue ? *(int *)call->functionReturnValue : -1,
             as_text(has_symbol ? call->symbolName : NULL, symbol));
}

static void CUPTIAPI on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *data)
{
    (void)unused;
    if (domain == CUPTI_CB_DOMAIN_RUNTIME_API || domain == CUPTI_CB_DOMAIN_DRIVER_API) {
        log_call(domain, id, data);
    } else if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
        log_line("resource", "\"id\": %u, \"context\": \"%p\"", id,
                 (void *)((const CUpti_ResourceData *)data)->context);
        if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING)
            flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    } else {
        log_line("callback", "\"domain\": %d, \"id\": %u", (int)domain, id);
    }
}

#define WORK_FORMAT                                                                                          \
    "\"correlation\": %u, \"start_ns\": %lu, \"end_ns\": %lu, \"device\": %u, \"stream\": %u, "              \
    "\"graph_node\": %lu, \"raw\": \"%s\""
#define WORK_OF(record)                                                                                      \
    (record)->correlationId, (record)->start, (record)->end, (record)->deviceId, (record)->streamId,         \
        (record)->graphNodeId, raw

static void log_record(const CUpti_Activity *record, size_t bytes)
{
    char raw[2 * MAX_RECORD_BYTES + 1] = "", name[MAX_NAME_BYTES];
    for (size_t i = 0; i < bytes && i < MAX_RECORD_BYTES; i++)
        snprintf(raw + 2 * i, 3, "%02x", ((const uint8_t *)record)[i]);
    const CUpti_ActivityKernel9 *kernel = (const void *)record;
    const CUpti_ActivityMemcpy5 *copy = (const void *)record;
    const CUpti_ActivityMemset4 *fill = (const void *)record;
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        log_line("kernel", "\"name\": \"%s\", " WORK_FORMAT, as_text(kernel->name, name), WORK_OF(kernel));
    else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        log_line("memcpy", "\"copy_kind\": %u, \"bytes\": %lu, " WORK_FORMAT, copy->copyKind, copy->bytes,
                 WORK_OF(copy));
    else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET)
        log_line("memset", "\"bytes\": %lu, " WORK_FORMAT, fill->bytes, WORK_OF(fill));
    else
        log_line("record", "\"kind\": %d, \"raw\": \"%s\"", (int)record->kind, raw);
}

static void CUPTIAPI lend_buffer(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *buffer = calloc(1, BUFFER_BYTES);
    *size = *buffer ? BUFFER_BYTES : 0;
    *max_records = 0;
    log_line("buffer_lent", "\"buffer\": \"%p\"", (void *)*buffer);
}

/* A record does not state its size. It ends where the next one begins. */
static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                                 size_t used)
{
    (void)size;
    size_t dropped = 0;
    cupti.ActivityGetNumDroppedRecords(context, stream, &dropped);
    log_line("buffer_returned", "\"buffer\": \"%p\", \"used\": %zu, \"dropped\": %zu", (void *)buffer, used,
             dropped);
    CUpti_Activity *next = NULL, *record = NULL;
    for (bool more = used > 0; more; record = next) {
        more = cupti.ActivityGetNextRecord(buffer, used, &next) == CUPTI_SUCCESS;
        if (record)
            log_record(record, (size_t)((more ? (uint8_t *)next : buffer + used) - (uint8_t *)record));
    }
    free(buffer);
}

/* A flush hangs in a forked child. */
static void finish(void)
{
    if (getpid() == owner)
        flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

static int find_loaded_cupti(struct dl_phdr_info *library, size_t size, void *path)
{
    (void)size;
    if (strstr(library->dlpi_name, "/libcupti.so"))
        *(const char **)path = library->dlpi_name;
    return 0;
}

static bool open_cupti(void)
{
    char text[MAX_NAME_BYTES];
    const char *path = getenv("CUPTI_LOG_LIBRARY");
    dl_iterate_phdr(find_loaded_cupti, (void *)&path);
    void *library = path ? dlopen(path, RTLD_LAZY) : NULL;
    bool is_whole = library;
#define FIND(name) is_whole = is_whole && (cupti.name = dlsym(library, "cupti" #name));
    FUNCTIONS(FIND)
    log_line("library", "\"path\": \"%s\", \"opened\": %d", as_text(path, text), is_whole);
    return is_whole;
}

static void start_cupti(void)
{
    CUpti_SubscriberHandle subscriber = NULL;
    LOGGED(Subscribe(&subscriber, on_callback, NULL));
    if (!subscriber)
        return;
    LOGGED(EnableDomain(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API));
    LOGGED(EnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API));
    LOGGED(EnableDomain(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE));
    LOGGED(EnableDomain(1, subscriber, CUPTI_CB_DOMAIN_STATE));
    LOGGED(ActivityRegisterCallbacks(lend_buffer, take_buffer));
    LOGGED(ActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    LOGGED(ActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY));
    LOGGED(ActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY2));
    LOGGED(ActivityEnable(CUPTI_ACTIVITY_KIND_MEMSET));
    uint32_t version = 0;
    uint64_t clock_ns = 0;
    cupti.GetVersion(&version);
    cupti.GetTimestamp(&clock_ns);
    log_line("started", "\"version\": %u, \"clock_ns\": %lu", version, clock_ns);
    (void)atexit(finish);
}

int InitializeInjection(void);
int InitializeInjection(void)
{
    const char *folder = getenv("CUPTI_LOG_FOLDER");
    if (!folder || owner)
        return 1;
    char path[PATH_MAX];
    owner = getpid();
    snprintf(path, sizeof path, "%s/%d.jsonl", folder, owner);
    log_file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    if (log_file < 0)
        perror(path);
    else if (open_cupti())
        start_cupti();
    return 1;
}
