#include "cupti/cupti_double.h"

#include <stdlib.h>
#include <time.h>

#include "device/clock.h"

/* A simultaneous reading of both clocks, accurate to within `error_ns`. */
typedef struct {
    int64_t device_ns, client, error_ns;
} Reading;

static uint64_t real_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUpti_TimestampCallbackFunc _Atomic client_clock = real_time;
static bool clock_is_locked;
static Reading first;
static double rate = 1;

static Reading read_clocks(void)
{
    Reading best = {.error_ns = INT64_MAX};
    for (int attempt = 0; attempt < 8; attempt++) {
        int64_t before_ns = sim_now_ns(), client = (int64_t)client_clock(), after_ns = sim_now_ns();
        /* The client may use the same clock as the device, and the reading is then exact. */
        bool same = before_ns <= client && client <= after_ns;
        if (after_ns - before_ns < best.error_ns)
            best = (Reading){same ? client : (before_ns + after_ns) / 2, client, after_ns - before_ns};
    }
    return best;
}

/* If the client's clock counts nanoseconds, durations stay exact. Any other clock is interpolated, as in
 * CUPTI. */
void timestamps_calibrate(void)
{
    pthread_mutex_lock(&lock);
    Reading latest = read_clocks();
    if (!first.device_ns)
        first = latest;
    int64_t elapsed_ns = latest.device_ns - first.device_ns, ticks = latest.client - first.client;
    bool in_nanoseconds = llabs(ticks - elapsed_ns) <= first.error_ns + latest.error_ns + elapsed_ns / 500;
    rate = in_nanoseconds ? 1 : (double)ticks / (double)elapsed_ns;
    pthread_mutex_unlock(&lock);
}

uint64_t timestamps_convert(int64_t device_ns)
{
    pthread_mutex_lock(&lock);
    uint64_t converted = first.client + (int64_t)((double)(device_ns - first.device_ns) * rate);
    pthread_mutex_unlock(&lock);
    return converted;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc funcTimestamp)
{
    guard_entry(__func__);
    if (!funcTimestamp)
        return CUPTI_ERROR_INVALID_PARAMETER;
    if (activity_any_enabled())
        sim_misuse("a timestamp callback that is registered while activity is enabled corrupts kernel times");
    /* A clock that is registered too late is accepted, but the records keep using the old one. */
    pthread_mutex_lock(&lock);
    if (!clock_is_locked) {
        client_clock = funcTimestamp;
        first = (Reading){0};
    }
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

void timestamps_lock_clock(void)
{
    pthread_mutex_lock(&lock);
    clock_is_locked = true;
    pthread_mutex_unlock(&lock);
}

void timestamps_detach(void)
{
    pthread_mutex_lock(&lock);
    clock_is_locked = false;
    client_clock = real_time;
    first = (Reading){0};
    pthread_mutex_unlock(&lock);
}

CUptiResult cuptiGetTimestamp(uint64_t *timestamp)
{
    guard_entry(__func__);
    return SIM_OUTPUT(timestamp, client_clock()) ? CUPTI_ERROR_INVALID_PARAMETER : CUPTI_SUCCESS;
}
