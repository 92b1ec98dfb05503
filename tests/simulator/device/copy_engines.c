#include "device/copy_engines.h"

#include "device/settings.h"

#define REMEMBERED_COPIES 256

typedef struct {
    int64_t start_ns, end_ns;
} Booking;

typedef struct {
    Booking latest[REMEMBERED_COPIES];
    size_t copies;
    int64_t last_end_ns;
} Engine;

static Engine engines[SIM_MAX_DEVICES][2];

static int64_t first_gap_ns(const Engine *engine, int64_t start_ns, int64_t length_ns)
{
    for (bool moved = start_ns < engine->last_end_ns; moved;) {
        moved = false;
        for (const Booking *other = engine->latest; other < engine->latest + REMEMBERED_COPIES; other++) {
            if (other->start_ns < start_ns + length_ns && start_ns < other->end_ns) {
                start_ns = other->end_ns;
                moved = true;
            }
        }
    }
    return start_ns;
}

int64_t sim_reserve_copy_engine(const Op *op)
{
    bool is_upload = op->work.direction == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD;
    if (op->work.kind != WORK_COPY || (!is_upload && op->work.direction != CUPTI_ACTIVITY_MEMCPY_KIND_DTOH))
        return op->earliest_ns;
    Engine *engine = &engines[op->device][is_upload];
    int64_t start_ns = first_gap_ns(engine, op->earliest_ns, op->work.duration_ns);
    Booking booking = {start_ns, start_ns + op->work.duration_ns};
    engine->latest[engine->copies++ % REMEMBERED_COPIES] = booking;
    if (engine->last_end_ns < booking.end_ns)
        engine->last_end_ns = booking.end_ns;
    return start_ns;
}
