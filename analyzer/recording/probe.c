#include "recording/probe.h"

#include "import/native/native.h"
#include "internal_cupti_search.h"
#include "internal_unwinder.h"
#include "kernspan_run.h"
#include "recording/environment.h"
#include "recording/folder.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TIMEOUT_S = 60,
    FACTS_DESCRIPTOR = 3 /* not stdout or stderr, because libraries may print there */
};

/* The driver's functions, declared here so that the analyzer builds with no toolkit. All return 0 for
 * success. */
typedef struct {
    int (*cuInit)(unsigned);
    int (*cuGetErrorName)(int, const char **);
    int (*cuDriverGetVersion)(int *);
    int (*cuDeviceGetCount)(int *);
    int (*cuDeviceGet)(int *, int);
    int (*cuDeviceGetName)(char *, int, int);
    int (*cuDevicePrimaryCtxRetain)(void **, int);
    int (*cuCtxSetCurrent)(void *);
    int (*cuMemAlloc_v2)(uint64_t *, size_t);
    int (*cuMemsetD8_v2)(uint64_t, unsigned char, size_t);
    int (*cuCtxSynchronize)(void);
} Driver;

static void *find(void *library, const char *name, ProbeFacts *facts)
{
    void *function = dlsym(library, name);
    if (!function)
        snprintf(facts->failure, sizeof facts->failure, "libcuda.so.1 has no %s", name);
    return function;
}

static bool load_driver(Driver *driver, ProbeFacts *facts)
{
    void *library = dlopen("libcuda.so.1", RTLD_LAZY);
    if (!library) {
        snprintf(facts->failure, sizeof facts->failure, "%s", dlerror());
        return false;
    }
#define FIND(name) (driver->name = find(library, #name, facts))
    return FIND(cuInit) && FIND(cuGetErrorName) && FIND(cuDriverGetVersion) && FIND(cuDeviceGetCount) &&
           FIND(cuDeviceGet) && FIND(cuDeviceGetName) && FIND(cuDevicePrimaryCtxRetain) &&
           FIND(cuCtxSetCurrent) && FIND(cuMemAlloc_v2) && FIND(cuMemsetD8_v2) && FIND(cuCtxSynchronize);
}

static bool succeeded(const Driver *driver, const char *call, int result, ProbeFacts *facts)
{
    const char *name = NULL;
    if (result != 0) {
        driver->cuGetErrorName(result, &name);
        snprintf(facts->failure, sizeof facts->failure, "%s gives error %d, %s", call, result,
                 name ? name : "which has no name");
    }
    return result == 0;
}

#define CALL(name, ...) succeeded(&driver, #name, driver.name(__VA_ARGS__), facts)

static void try_driver(ProbeFacts *facts)
{
    enum {
        FILLED_BYTES = 4096
    };
    Driver driver;
    int device;
    void *context;
    uint64_t memory;
    if (!load_driver(&driver, facts))
        return;
    facts->stage = PROBE_DRIVER_LOADED;
    if (!CALL(cuDriverGetVersion, &facts->driver_version) || !CALL(cuInit, 0) ||
        !CALL(cuDeviceGetCount, &facts->devices) || !CALL(cuDeviceGet, &device, 0) ||
        !CALL(cuDeviceGetName, facts->device_name, sizeof facts->device_name, device))
        return;
    facts->stage = PROBE_DRIVER_STARTED;
    if (CALL(cuDevicePrimaryCtxRetain, &context, device) && CALL(cuCtxSetCurrent, context) &&
        CALL(cuMemAlloc_v2, &memory, FILLED_BYTES) && CALL(cuMemsetD8_v2, memory, 0, FILLED_BYTES) &&
        succeeded(&driver, "cuCtxSynchronize", driver.cuCtxSynchronize(), facts))
        facts->stage = PROBE_WORK_DONE;
}

static void try_runtime(ProbeFacts *facts)
{
    void *library = dlopen("libcudart.so.13", RTLD_LAZY);
    library = library ? library : dlopen("libcudart.so.12", RTLD_LAZY);
    int (*get_version)(int *) = library ? dlsym(library, "cudaRuntimeGetVersion") : NULL;
    Dl_info place;
    if (get_version && dladdr(get_version, &place) && get_version(&facts->runtime_version) == 0)
        snprintf(facts->runtime_path, sizeof facts->runtime_path, "%s", place.dli_fname);
}

static int store_cupti_path(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    ProbeFacts *facts = context;
    const char *name = strrchr(object->dlpi_name, '/');
    if (name && strstr(name, "libcupti"))
        snprintf(facts->cupti_path, sizeof facts->cupti_path, "%s", object->dlpi_name);
    return 0;
}

/* The recorder searches for CUPTI only when there is a driver. Without one, this runs the same search. */
static void load_cupti(void)
{
    const char *chosen = getenv(KSPAN_ENV_CUPTI);
    if (chosen && *chosen) {
        dlopen(chosen, RTLD_LAZY);
        return;
    }
    Error unused;
    char *recorder = environment_find_recorder(&unused);
    for (int major = KSPAN_NEWEST_CUDA; major >= KSPAN_OLDEST_CUDA; major--)
        if (kspan_cupti_open_installed(recorder, major))
            break;
    free(recorder);
}

/* The facts are in shared memory, so that the parent can read them even after a crash. */
int probe_main(void)
{
    ProbeFacts *facts = mmap(NULL, sizeof *facts, PROT_READ | PROT_WRITE, MAP_SHARED, FACTS_DESCRIPTOR, 0);
    if (facts == MAP_FAILED)
        return EXIT_FAILURE;
    alarm(TIMEOUT_S);
    facts->stage = PROBE_STARTED;
    facts->has_unwinder = dlopen(UNWINDER_LIBRARY, RTLD_LAZY | RTLD_LOCAL) != NULL;
    try_runtime(facts);
    try_driver(facts);

    /* Loading CUPTI is safe without a driver; calling it is not. */
    if (facts->stage < PROBE_DRIVER_STARTED)
        load_cupti();
    dl_iterate_phdr(store_cupti_path, facts);
    return EXIT_SUCCESS;
}

static _Noreturn void exec_probe(const char *recorder, const char *folder, int facts)
{
    static const char *const unwanted[] = {KSPAN_ENV_PAUSED, KSPAN_ENV_DELAY, KSPAN_ENV_DURATION,
                                           KSPAN_ENV_STEPS, KSPAN_ENV_DEVICE_TIMING};
    for (size_t i = 0; i < COUNT_OF(unwanted); i++)
        unsetenv(unwanted[i]);
    setenv(KSPAN_ENV_QUIET, "1", 1);
    Error unused;
    if (recorder && folder)
        environment_prepare(recorder, folder, 1, &unused);
    dup2(facts, FACTS_DESCRIPTOR);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    execv("/proc/self/exe", (char *[]){"kernspan", "doctor", PROBE_ARGUMENT, NULL});
    _exit(EXIT_FAILURE);
}

/* Imports the probe's trace and removes its folder. Returns NULL if there is no trace. */
static Trace *import_and_remove(const char *path)
{
    Folder folder;
    Error unused;
    TraceList traces = {0};
    ImportOptions options = import_default_options();
    if (!folder_list(path, &folder, &unused))
        return NULL;
    ARRAY_FOR_EACH (trace, &folder.traces) {
        if (traces.count == 0)
            native_import(&(Source){.paths = {&trace->path, 1, 1}}, &options, &traces, &unused);
        unlink(trace->path);
    }
    rmdir(path);
    folder_free(&folder);
    Trace *trace = traces.count ? traces.items[0] : NULL;
    array_free(&traces);
    return trace;
}

Probe probe_run(const char *recorder)
{
    Probe probe = {0};
    char *path = memory_format("%s/kernspan-doctor-XXXXXX", environment_temporary_folder());
    const char *folder = mkdtemp(path);
    int facts = memfd_create("facts", 0), status = 0;
    pid_t child = facts >= 0 && ftruncate(facts, sizeof probe.facts) == 0 ? fork() : -1;
    if (child == 0)
        exec_probe(recorder, folder, facts);
    if (child > 0 && waitpid(child, &status, 0) == child && WIFSIGNALED(status))
        probe.signal = WTERMSIG(status);
    if (facts >= 0) {
        if (pread(facts, &probe.facts, sizeof probe.facts, 0) != sizeof probe.facts)
            probe.facts = (ProbeFacts){0};
        close(facts);
    }
    probe.trace = folder ? import_and_remove(folder) : NULL;
    free(path);
    return probe;
}
