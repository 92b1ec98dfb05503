#include "recording/doctor_checks.h"

#include "internal_unwinder.h"
#include "kernspan_format.h"
#include "recording/environment.h"
#include "recording/probe.h"
#include "recording/program.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define VERSION_OF(number) (number) / 1000, (number) % 1000 / 10

enum {
    OLDEST_DRIVER = 12000,
    ENOUGH_BYTES = 1 << 30
};

static void add(DoctorChecks *checks, DoctorVerdict verdict, const char *subject, char *finding,
                const char *fix)
{
    *array_push(checks) = (DoctorCheck){verdict, subject, finding, fix};
}

static char *why_it_stopped(const Probe *probe)
{
    if (probe->signal)
        return memory_format("a trial run %s", probe->signal == SIGALRM ? "hung" : "crashed");
    return memory_format("%s",
                         *probe->facts.failure ? probe->facts.failure : "a trial run could not be started");
}

static void check_driver(DoctorChecks *checks, const Probe *probe)
{
    const ProbeFacts *facts = &probe->facts;
    if (facts->stage < PROBE_DRIVER_LOADED)
        add(checks, DOCTOR_FAILED, "driver", why_it_stopped(probe),
            "install NVIDIA's driver, or start the container with --gpus all; reports need no driver");
    else if (facts->stage < PROBE_WORK_DONE)
        add(checks, DOCTOR_FAILED, "driver", why_it_stopped(probe),
            "check that nvidia-smi works, that CUDA_VISIBLE_DEVICES names a device, and that the device has "
            "free memory");
    else
        add(checks, facts->driver_version < OLDEST_DRIVER ? DOCTOR_WARNING : DOCTOR_OK, "driver",
            memory_format("for CUDA %d.%d, with %d device%s: %s", VERSION_OF(facts->driver_version),
                          facts->devices, facts->devices == 1 ? "" : "s, the first", facts->device_name),
            facts->driver_version < OLDEST_DRIVER ? "kernspan is made for CUDA 12 and 13: update the driver"
                                                  : NULL);
}

static bool driver_is_too_old(const ProbeFacts *facts, int runtime_major)
{
    return facts->driver_version && facts->driver_version / 1000 < runtime_major;
}

static void check_runtime(DoctorChecks *checks, const ProbeFacts *facts)
{
    if (!*facts->runtime_path) {
        add(checks, DOCTOR_OK, "runtime",
            memory_format("none was found; programs that link it in or bring their own need none"), NULL);
        return;
    }
    bool too_new = driver_is_too_old(facts, facts->runtime_version / 1000);
    add(checks, too_new ? DOCTOR_WARNING : DOCTOR_OK, "runtime",
        memory_format("CUDA %d.%d, %s", VERSION_OF(facts->runtime_version), facts->runtime_path),
        too_new ? "it is newer than the driver, so its calls will fail: update the driver" : NULL);
}

static bool was_timed(const Trace *trace)
{
    return trace && trace->device.count && !(trace->device.items[0].flags & DEVICE_UNTIMED);
}

static void check_cupti(DoctorChecks *checks, const Probe *probe)
{
    static const char install[] =
        "install the toolkit's CUPTI, or NVIDIA's wheel with pip install 'kernspan[cuda13]' (or cuda12), and "
        "name it with --cupti if it is not found; PyTorch brings its own";
    const char *path = probe->facts.cupti_path;
    const Trace *trace = probe->trace;
    if (was_timed(trace))
        add(checks, DOCTOR_OK, "cupti", memory_format("%s timed a trial run", *path ? path : "it"), NULL);
    else if (probe->facts.stage < PROBE_WORK_DONE && *path)
        add(checks, DOCTOR_WARNING, "cupti",
            memory_format("%s, not tried because there is no working driver", path), NULL);
    else if (probe->facts.stage < PROBE_WORK_DONE)
        add(checks, DOCTOR_WARNING, "cupti", memory_format("none was found"), install);
    else if (trace && trace->run.notes.count)
        add(checks, DOCTOR_FAILED, "cupti",
            memory_format("%s", names_text(&trace->names, trace->run.notes.items[0])),
            *path ? "use a CUPTI as new as the GPU, with --cupti, and run no other profiler at once"
                  : install);
    else
        add(checks, DOCTOR_FAILED, "cupti", memory_format("a trial run gave no device time"), install);
}

static void check_permissions(DoctorChecks *checks)
{
    static const char *const devices[] = {"/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/nvidia0"};
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        if (access(devices[i], R_OK | W_OK) != 0 && errno != ENOENT) {
            add(checks, DOCTOR_FAILED, "permissions", memory_format("%s: %s", devices[i], strerror(errno)),
                "join the group that owns it, often `video`");
            return;
        }
    }
    add(checks, DOCTOR_OK, "permissions",
        memory_format("you can access every NVIDIA device file that exists; kernspan reads no hardware "
                      "counters, so it does not need root"),
        NULL);
}

static void check_environment(DoctorChecks *checks)
{
    static const char *const taken[] = {"CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH"};
    for (size_t i = 0; i < COUNT_OF(taken); i++) {
        const char *value = getenv(taken[i]);
        if (value && *value && !strstr(value, "libkernspan"))
            add(checks, DOCTOR_WARNING, "environment",
                memory_format("%s names another tool, %s", taken[i], value),
                "unset it: only one tool can be injected through it");
    }
    const char *blocking = getenv("CUDA_LAUNCH_BLOCKING");
    if (blocking && strcmp(blocking, "1") == 0)
        add(checks, DOCTOR_WARNING, "environment",
            memory_format("CUDA_LAUNCH_BLOCKING makes every launch wait"),
            "unset it, or the times will not be those of a normal run");
}

/* Returns the folder if it exists, and otherwise its nearest ancestor that does. The caller frees the result.
 */
static char *nearest_folder(const char *folder)
{
    char *path = memory_format("%s%s", folder[0] == '/' ? "" : "./", folder);
    for (char *slash; access(path, F_OK) != 0 && errno == ENOENT && (slash = strrchr(path, '/')) && path[1];)
        slash[slash == path] = '\0';
    return path;
}

/* Writes, maps and locks a file, as the recorder does. Returns NULL on success. Otherwise it sets errno, and
 * returns the step that failed, such as "mapped". */
static const char *try_file(const char *folder)
{
    enum {
        PAGE_BYTES = 4096
    };
    char *path = memory_format("%s/.kernspan-doctor-XXXXXX", folder);
    int descriptor = mkstemp(path);
    void *page = MAP_FAILED;
    const char *failed = NULL;
    if (descriptor < 0 || (errno = posix_fallocate(descriptor, 0, PAGE_BYTES)))
        failed = "written";
    else if ((page = mmap(NULL, PAGE_BYTES, PROT_WRITE, MAP_SHARED, descriptor, 0)) == MAP_FAILED)
        failed = "mapped";
    else if (flock(descriptor, LOCK_EX | LOCK_NB) != 0)
        failed = "locked";
    int cause = errno;
    if (page != MAP_FAILED)
        munmap(page, PAGE_BYTES);
    if (descriptor >= 0) {
        unlink(path);
        close(descriptor);
    }
    free(path);
    errno = cause;
    return failed;
}

static void check_disk(DoctorChecks *checks, const char *output)
{
    char *folder = nearest_folder(output);
    signal(SIGXFSZ, SIG_IGN);
    const char *failed = try_file(folder);
    struct statvfs disk;
    struct rlimit limit;
    if (failed || statvfs(folder, &disk) != 0) {
        add(checks, failed && strcmp(failed, "locked") == 0 ? DOCTOR_WARNING : DOCTOR_FAILED, "disk",
            memory_format("files in %s cannot be %s: %s", folder, failed ? failed : "measured",
                          strerror(errno)),
            "record into another folder with -o, preferably on a local disk");
    } else if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < ENOUGH_BYTES) {
        add(checks, DOCTOR_WARNING, "disk",
            memory_format("files are limited to %.1f MB", (double)limit.rlim_cur / 1e6),
            "raise the limit with `ulimit -f`, or record with --keep-last");
    } else {
        double bytes = (double)disk.f_bavail * (double)disk.f_frsize;
        double launches = bytes / (double)(sizeof(KspanLaunch) + sizeof(KspanKernel));
        add(checks, bytes < ENOUGH_BYTES ? DOCTOR_WARNING : DOCTOR_OK, "disk",
            memory_format("%.1f GB free in %s, enough for %.0f million launches", bytes / 1e9, folder,
                          launches / 1e6),
            bytes < ENOUGH_BYTES ? "record into another folder with -o, or with --keep-last" : NULL);
    }
    free(folder);
}

static void check_program(DoctorChecks *checks, const char *path, const Probe *probe)
{
    Program program = program_inspect(path);
    bool closed = program_blocks_preload(program.kind);
    bool unseen = program_needs_cupti(program.kind) && !was_timed(probe->trace);
    add(checks, closed || unseen ? DOCTOR_FAILED : DOCTOR_OK, "program",
        memory_format("%s %s", path, program_explain(program.kind)),
        unseen ? "fix the driver and CUPTI, as above" : NULL);
    if (driver_is_too_old(&probe->facts, program.runtime_version))
        add(checks, DOCTOR_FAILED, "program",
            memory_format("it needs a driver for CUDA %d", program.runtime_version),
            "update the driver, or build it with an older toolkit");
    if (closed || program.kind == PROGRAM_SCRIPT || program.kind == PROGRAM_OTHER)
        return;
    if (!program.has_symbols)
        add(checks, DOCTOR_WARNING, "symbols",
            memory_format("it is stripped, so operators may have names such as app+0x1a2b"),
            "record a build that is not stripped, or put its debug file beside it");
    else
        add(checks, DOCTOR_OK, "symbols",
            memory_format("operators get its functions' names%s",
                          program.has_lines ? ", files and lines"
                                            : "; build with -g for files and lines too"),
            NULL);
}

DoctorChecks doctor_checks_run(const char *folder, const char *program)
{
    DoctorChecks checks = {0};
    Error error;
    char *recorder = environment_find_recorder(&error);
    add(&checks, recorder ? DOCTOR_OK : DOCTOR_FAILED, "recorder",
        memory_format("%s", recorder ? recorder : error.text), NULL);
    Probe probe = probe_run(recorder);
    check_driver(&checks, &probe);
    check_runtime(&checks, &probe.facts);
    check_cupti(&checks, &probe);
    if (probe.facts.stage > PROBE_NOT_STARTED)
        add(&checks, probe.facts.has_unwinder ? DOCTOR_OK : DOCTOR_WARNING, "stacks",
            memory_format(UNWINDER_NAME " is %s", probe.facts.has_unwinder ? "installed" : "missing"),
            probe.facts.has_unwinder ? NULL
                                     : "install it (" UNWINDER_PACKAGE
                                       " on Debian) to get operators from stacks");
    check_permissions(&checks);
    check_environment(&checks);
    check_disk(&checks, folder);
    if (program)
        check_program(&checks, program, &probe);
    trace_free(probe.trace);
    free(recorder);
    return checks;
}

void doctor_checks_free(DoctorChecks *checks)
{
    ARRAY_FOR_EACH (check, checks)
        free(check->finding);
    array_free(checks);
}
