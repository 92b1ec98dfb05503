/* A program that stresses the recorder as real ones do: it forks, calls exec, crashes, closes its
 * descriptors, and so on. Each mode launches the kernel `tick` a known number of times. */
#include "../programs/program.h"

#include <cuda_profiler_api.h>
#include <cuda_runtime.h>
#include <kernspan.h>
#include <nvtx3/nvToolsExt.h>

#include <cerrno>
#include <csetjmp>
#include <csignal>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdexcept>
#include <sys/mman.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

#define CHECK(condition) MUST(!(condition))

__global__ void tick()
{
}

static char *self;

static void launch(long count)
{
    for (long i = 0; i < count; i++)
        tick<<<1, 1>>>();
}

static void work(long count)
{
    launch(count);
    MUST(cudaDeviceSynchronize());
}

template <typename Body> static void on_threads(int count, Body body)
{
    std::vector<std::thread> threads;
    for (int i = 0; i < count; i++)
        threads.emplace_back(body, i);
    for (std::thread &thread : threads)
        thread.join();
}

static void expect_clean_end(pid_t child)
{
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

/* Launches 5 kernels here and 3 in each of two children. Two forked children only open a range, and the other
 * children do nothing. */
static void children(long)
{
    char *arguments[] = {self, (char *)"work", (char *)"3", NULL};
    kernspan::Scope outer("parent");
    work(2);
    for (int way = 0; way < 4; way++) {
        pid_t child = fork();
        if (child == 0) {
            if (way < 2) {
                kernspan::Scope scope("forked");
            }
            way % 2 ? _exit(0) : exit(0);
        }
        expect_clean_end(child);
    }
    pid_t child = vfork();
    if (child == 0) {
        execv("/no/such/program", arguments);
        execv(self, arguments);
        _exit(1);
    }
    expect_clean_end(child);
    MUST(posix_spawn(&child, self, NULL, NULL, arguments, environ));
    expect_clean_end(child);
    MUST(system("true"));
    work(3);
}

/* Launches 2 kernels, 1 more after an exec that fails, and 3 in the program that replaces this one. */
static void replaced(long way)
{
    work(2);
    CHECK(execl("/no/such/program", "none", NULL) == -1 && errno == ENOENT);
    work(1);
    if (way == 0)
        execl(self, self, "work", "3", NULL);
    if (way == 1)
        execle(self, self, "work", "3", NULL, environ);
    execlp("sh", "sh", "-c", "exec \"$0\" work 3", self, NULL);
}

static void exit_from_handler(int)
{
    _exit(7);
}

static void *outlive_main(void *)
{
    sleep_us(300000);
    return NULL;
}

/* Launches 3 kernels, and then ends the process in the way that `way` selects. */
static void ends(long way)
{
    work(3);
    pthread_t thread;
    switch (way) {
    case 0:
        _exit(5);
    case 1:
        quick_exit(6);
    case 2:
        signal(SIGTERM, exit_from_handler);
        raise(SIGTERM);
        break;
    case 3:
        MUST(pthread_create(&thread, NULL, outlive_main, NULL));
        pthread_exit(NULL);
    case 4:
        abort();
    case 5:
        *(volatile int *)(way - 5) = 0;
        break;
    default:
        raise(way == 6 ? SIGKILL : SIGINT);
    }
}

static void short_threads(long count)
{
    for (long i = 0; i < count / 4; i++)
        on_threads(4, [](int) { launch(1); });
    work(0);
}

static void four_threads(long count)
{
    on_threads(4, [count](int) { work(count); });
}

/* Each instantiation gives a new stack, which makes libunwind test addresses through its pipe. */
template <int Depth> __attribute__((noinline)) static void launch_from_new_stack(long count)
{
    work(count);
    asm volatile("" ::"r"(Depth));
}

/* Launches `count` kernels, closes every descriptor, changes directory, and launches `count` more. The
 * recorder must not touch the files that reuse the closed numbers. */
static void descriptors(long count)
{
    int first = open("/dev/null", O_RDONLY);
    close(first);
    launch_from_new_stack<1>(count);
    int next = open("/dev/null", O_RDONLY);
    printf("%d\n", next - first);
    closefrom(3);
    int files[16];
    for (int &file : files)
        CHECK((file = memfd_create("mine", 0)) >= 0 && pwrite(file, "mine", 4, 0) == 4);
    MUST(chdir("/"));
    launch_from_new_stack<2>(count);
    for (int file : files) {
        char content[8] = "";
        CHECK(read(file, content, sizeof content) == 4 && strcmp(content, "mine") == 0);
    }
}

/* Checks that errno is preserved while the recorder adds chunks, stacks and names. */
static void keeps_errno(long count)
{
    work(1);
    for (long i = 0; i < count; i++) {
        errno = EDOM;
        kernspan::Scope scope("range");
        launch(1);
        CHECK(errno == EDOM);
    }
    sigset_t pending;
    CHECK(sigpending(&pending) == 0 && sigisemptyset(&pending));
    work(0);
}

/* A signal that every thread of the program blocks must stay pending, and not reach the recorder's thread. */
static void blocked_signal(long)
{
    work(1);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    kill(getpid(), SIGUSR1);
    sleep_us(50000);
    int received;
    CHECK(sigwait(&signals, &received) == 0 && received == SIGUSR1);
}

static void *launch_while_cancelled(void *count)
{
    kernspan_range_begin("cancelled");
    pthread_cancel(pthread_self());
    launch((long)count);
    pthread_testcancel();
    abort();
}

/* Launches 1 kernel in a scope that an exception leaves, `count` while a cancellation is pending, and 1
 * more. */
static void unwinding(long count)
{
    try {
        kernspan::Scope scope("thrown");
        work(1);
        throw std::runtime_error("expected");
    } catch (const std::runtime_error &) {
    }
    pthread_t thread;
    void *result;
    MUST(pthread_create(&thread, NULL, launch_while_cancelled, (void *)count));
    CHECK(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
    work(1);
}

static sigjmp_buf escape;

/* A signal handler jumps out of a wait for a kernel that takes a minute. It launches 2 kernels in total. */
static void jumps_out(long)
{
    work(0);
    script_next(60 * INT64_C(1000000000));
    launch(1);
    signal(SIGALRM, [](int) { siglongjmp(escape, 1); });
    if (!sigsetjmp(escape, 1)) {
        ualarm(200000, 0);
        cudaDeviceSynchronize();
    }
    launch(1);
}

/* Hangs in a synchronization, inside ranges that began many chunks earlier. */
static void hangs(long count)
{
    kernspan::Scope outer("outer");
    nvtxRangePushA("inner");
    work(count);
    script_next(600 * INT64_C(1000000000));
    launch(1);
    puts("waiting");
    fflush(stdout);
    cudaDeviceSynchronize();
}

/* Launches 2 kernels that finish, and `count` that are still running when the process exits. */
static void leaves_running(long count)
{
    work(2);
    script_next(600 * INT64_C(1000000000));
    launch(count);
}

static void ranges(long)
{
    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
    nvtxEventAttributes_t event = {};
    event.version = NVTX_VERSION;
    event.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
    event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    event.message.registered = nvtxDomainRegisterStringA(domain, "registered");
    nvtxRangePop();
    nvtxRangePushW(L"größe € \U0001f600");
    nvtxDomainRangePushEx(domain, &event);
    launch(1);
    nvtxRangePop();
    launch(2);
    nvtxDomainRangePop(domain);
    nvtxMarkA("mark");
    nvtxRangeId_t id = nvtxRangeStartA("detached");
    on_threads(1, [id](int) { nvtxRangeEnd(id); });
    nvtxRangePushA(NULL);
    nvtxRangePop();
    work(0);
}

static void deep_ranges(long depth)
{
    for (long i = 0; i < depth; i++)
        kernspan_range_begin("deep");
    for (long i = 0; i < depth; i++)
        kernspan_end();
}

/* Step N launches N + 1 kernels. */
static void named_steps(long count)
{
    for (long step = 0; step < count; step++) {
        nvtxRangePushA("Train Step");
        launch(step + 1);
        nvtxRangePop();
    }
    work(0);
}

/* Launches 2 and then 4 kernels inside two windows, and 100 before, between and after them. */
static void windows(long)
{
    for (long count : {2, 4}) {
        launch(100);
        MUST(cudaProfilerStart());
        kernspan::Scope scope("outlasts its window");
        launch(count);
        MUST(cudaProfilerStop());
    }
    work(100);
}

/* What each thread has done so far, for a test to read after a kill. */
struct Progress {
    uint64_t returned;
    /* For each tenth of a second since `start_ns`, the number of kernels known to have ended by then. */
    uint64_t finished_by_tenth[63];
};

static uint64_t now_ns()
{
    timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

static void until_killed(long)
{
    auto *progress =
        (Progress *)mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, open("progress", O_RDWR), 0);
    work(0);
    uint64_t start_ns = now_ns();
    printf("%llu\n", (unsigned long long)start_ns);
    fflush(stdout);
    on_threads(4, [=](int thread) {
        volatile Progress *mine = &progress[thread];
        for (;;) {
            for (int i = 0; i < 200; i++) {
                kernspan::Scope scope("launch");
                launch(1);
                mine->returned = mine->returned + 1;
            }
            MUST(cudaDeviceSynchronize());
            uint64_t tenth = (now_ns() - start_ns) / 100000000 + 1;
            if (tenth < 63)
                mine->finished_by_tenth[tenth] = mine->returned;
            if (tenth > 1)
                sleep_us(20000);
        }
    });
}

int main(int argc, char **argv)
{
    static const Mode modes[] = {{"work", work},
                                 {"children", children},
                                 {"replaced", replaced},
                                 {"ends", ends},
                                 {"short-threads", short_threads},
                                 {"four-threads", four_threads},
                                 {"descriptors", descriptors},
                                 {"errno", keeps_errno},
                                 {"blocked-signal", blocked_signal},
                                 {"unwinding", unwinding},
                                 {"jumps-out", jumps_out},
                                 {"hangs", hangs},
                                 {"leaves-running", leaves_running},
                                 {"ranges", ranges},
                                 {"deep-ranges", deep_ranges},
                                 {"named-steps", named_steps},
                                 {"windows", windows},
                                 {"until-killed", until_killed},
                                 {NULL, NULL}};
    self = argv[0];
    return run_mode(modes, argc, argv);
}
