#include "import/native/record_times.h"

#include "kernspan_framework.h"
#include "kernspan_python.h"

#include <stddef.h>

#define INTERVAL(Type)                                                                                       \
    {                                                                                                        \
        offsetof(Type, start_ns), offsetof(Type, end_ns)                                                     \
    }
#define MOMENT(Type, field)                                                                                  \
    {                                                                                                        \
        offsetof(Type, field), offsetof(Type, field)                                                         \
    }

const uint8_t record_time_offsets[UINT8_MAX + 1][2] = {
    [KSPAN_CALL... KSPAN_LAST_CALL_TYPE] = INTERVAL(KspanCall),
    [KSPAN_RANGE] = INTERVAL(KspanRange),
    [KSPAN_RANGE_STOP] = MOMENT(KspanRangeStop, end_ns),
    [KSPAN_STALL] = INTERVAL(KspanStall),
    [KSPAN_TENSOR] = MOMENT(KspanTensor, time_ns),
    [KSPAN_FOUND_STEP... KSPAN_FOUND_ENGINE] = INTERVAL(KspanFoundStep),
    [KSPAN_TENSOR_KIND] = MOMENT(KspanTensorKind, time_ns),
    [KSPAN_OUT_OF_MEMORY] = MOMENT(KspanTensor, time_ns),
    [KSPAN_PYTHON_EXIT] = MOMENT(KspanPythonExit, time_ns),
    [KSPAN_SAMPLE] = INTERVAL(KspanSample),
    [KSPAN_COLLECTION] = INTERVAL(KspanCollection),
    [KSPAN_KERNEL... KSPAN_PAGE_FAULTS] = INTERVAL(KspanWork),
};
