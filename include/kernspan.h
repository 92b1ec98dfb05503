/* Annotates a program for kernspan with steps, phases, operators and your own ranges. There is no library to
 * link. When the program runs without the recorder, each call costs one load and one branch.
 *
 *     for (int i = 0; i < steps; i++) {
 *         kernspan_step_begin(i);
 *         kernspan_phase_begin(KERNSPAN_FORWARD);
 *         kernspan_operator_begin("matmul");
 *         ...
 *         kernspan_end();
 *         kernspan_end();
 *         kernspan_end();
 *     }
 *
 * Ranges nest within a thread, and kernspan_end() closes the innermost one. Names are copied. */
#ifndef KERNSPAN_H
#define KERNSPAN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* These values are stored in traces. */
typedef enum {
    KERNSPAN_RANGE = 0,
    KERNSPAN_STEP = 1,
    KERNSPAN_DATALOADER = 2,
    KERNSPAN_FORWARD = 3,
    KERNSPAN_BACKWARD = 4,
    KERNSPAN_OPTIMIZATION = 5,
    KERNSPAN_OPERATOR = 6,
    KERNSPAN_OPERATOR_INNER = 7,
    KERNSPAN_MODULE = 8,
    KERNSPAN_INTERNAL = 9,
    KERNSPAN_COMMUNICATION = 10,
    KERNSPAN_PYTHON = 11,
    KERNSPAN_EVALUATION = 12
} KernspanKind;

/* The table of functions that the recorder exports as `kernspan_api`. New members are only added at the end,
 * and `size` tells a caller which members exist. */
typedef struct {
    size_t size;
    void (*begin)(KernspanKind kind, const char *name);
    void (*step_begin)(int64_t number);
    void (*end)(void);
    void (*set_recording)(int on);
} KernspanApi;

#if defined(__linux__) && defined(__GNUC__) && !defined(KERNSPAN_DISABLE)
/* These references are weak, so a program needs no -ldl even if its C library keeps dlsym in libdl. */
static void *kernspan_dlsym_(void *, const char *) __attribute__((weakref("dlsym")));
static char *kernspan_dlerror_(void) __attribute__((weakref("dlerror")));

static __inline__ const KernspanApi *kernspan_api_(void)
{
    static const KernspanApi absent = {0, NULL, NULL, NULL, NULL};
    static const KernspanApi *known;
    const KernspanApi *api = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (!api) {
        if (kernspan_dlsym_) {
            api = (const KernspanApi *)kernspan_dlsym_(NULL, "kernspan_api");
            if (!api && kernspan_dlerror_)
                kernspan_dlerror_();
        }
        if (!api)
            api = &absent;
        __atomic_store_n(&known, api, __ATOMIC_RELAXED);
    }
    return api->size ? api : NULL;
}
#else
static __inline const KernspanApi *kernspan_api_(void)
{
    return NULL;
}
#endif

/* Returns whether the recorder is loaded in this process. */
static __inline int kernspan_present(void)
{
    return kernspan_api_() != NULL;
}

/* Opens a range of any kind. If `name` is NULL, the range is named after its kind, such as "forward". */
static __inline void kernspan_begin(KernspanKind kind, const char *name)
{
    const KernspanApi *api = kernspan_api_();
    if (api)
        api->begin(kind, name);
}

/* Opens the step with this number. A negative number means the previous step's number plus one. */
static __inline void kernspan_step_begin(int64_t number)
{
    const KernspanApi *api = kernspan_api_();
    if (api)
        api->step_begin(number);
}

static __inline void kernspan_phase_begin(KernspanKind phase)
{
    kernspan_begin(phase, NULL);
}

static __inline void kernspan_operator_begin(const char *name)
{
    kernspan_begin(KERNSPAN_OPERATOR, name);
}

static __inline void kernspan_range_begin(const char *name)
{
    kernspan_begin(KERNSPAN_RANGE, name);
}

/* Closes the innermost range that this thread opened through this header. */
static __inline void kernspan_end(void)
{
    const KernspanApi *api = kernspan_api_();
    if (api)
        api->end();
}

/* Starts or stops recording in this process, as cudaProfilerStart and cudaProfilerStop do. */
static __inline void kernspan_set_recording(int on)
{
    const KernspanApi *api = kernspan_api_();
    if (api)
        api->set_recording(on);
}

#ifdef __cplusplus
}

namespace kernspan
{
/* A range that ends with its scope: `kernspan::Scope scope(KERNSPAN_OPERATOR, "matmul");` */
class Scope
{
  public:
    explicit Scope(const char *name)
    {
        kernspan_range_begin(name);
    }
    explicit Scope(KernspanKind kind, const char *name = NULL)
    {
        kernspan_begin(kind, name);
    }
    ~Scope()
    {
        kernspan_end();
    }

  private:
    Scope(const Scope &);
    Scope &operator=(const Scope &);
};
} // namespace kernspan
#endif

#endif
