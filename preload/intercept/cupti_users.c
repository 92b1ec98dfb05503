/* Wrappers of the functions with which a program starts to use CUPTI. CUPTI allows only one user, so the
 * recorder hands it over before each of them; see device/timing.h. The recorder's own calls bypass these
 * wrappers, because it finds CUPTI's functions with dlsym. */
#include "base/libraries.h"
#include "device/timing.h"
#include "intercept/parameters.h"

#include <cupti_result.h>

#define WRAP_VERSION(major, name, ...)                                                                       \
    WRAPS(#name, "libcupti.so." #major) int wrap_##major##_##name(PARAMETERS(__VA_ARGS__));                  \
    int wrap_##major##_##name(PARAMETERS(__VA_ARGS__))                                                       \
    {                                                                                                        \
        static RealFunction wrapped = {#name, "libcupti.so." #major, NULL};                                  \
        __typeof__(&wrap_##major##_##name) real = real_function(&wrapped, __builtin_return_address(0));      \
        timing_hand_over();                                                                                  \
        return real ? real(ARGUMENTS(__VA_ARGS__)) : CUPTI_ERROR_NOT_INITIALIZED;                            \
    }
#define WRAP(...) WRAP_VERSION(12, __VA_ARGS__) WRAP_VERSION(13, __VA_ARGS__)

/* clang-format off */
WRAP(cuptiSubscribe, (void *, subscriber), (void *, callback), (void *, context))
WRAP(cuptiSubscribe_v2, (void *, subscriber), (void *, callback), (void *, context), (void *, parameters))
WRAP(cuptiActivityRegisterCallbacks, (void *, requested), (void *, completed))
WRAP(cuptiActivityRegisterTimestampCallback, (void *, clock))
WRAP(cuptiActivityEnable, (int, kind))
WRAP(cuptiActivityEnableContext, (void *, context), (int, kind))
WRAP(cuptiActivityDisable, (int, kind))
WRAP(cuptiFinalize)
/* clang-format on */
