#include "analysis/topics.h"

const Topic topics[TOPIC_COUNT] = {
    [TOPIC_DEVICE] = {"about-device", "what the GPU runs, and how well",
                      NEEDS(mfu) | NEEDS(devices) | NEEDS(utilization) | NEEDS(categories) | NEEDS(roofline) |
                          NEEDS(fusions) | NEEDS(layers) | NEEDS(kernels) | NEEDS(occupancy) |
                          NEEDS(transfers) | NEEDS(unified_memory)},
    [TOPIC_HOST] = {"about-host", "where the host's time goes",
                    NEEDS(model) | NEEDS(lines) | NEEDS(functions) | NEEDS(operators) | NEEDS(ranges) |
                        NEEDS(api) | NEEDS(errors) | NEEDS(copies) | NEEDS(idle) | NEEDS(idle_blame) |
                        NEEDS(launches)},
    [TOPIC_MEMORY] = {"about-memory", "what holds the memory",
                      NEEDS(failed_allocations) | NEEDS(memory_kinds) | NEEDS(alive_at_peak) |
                          NEEDS(fragmentation) | NEEDS(memory) | NEEDS(memory_peaks)},
    [TOPIC_RANKS] = {"about-ranks", "how the ranks communicate, and which one the others wait for",
                     NEEDS(hangs) | NEEDS(run) | NEEDS(threads) | NEEDS(utilization) | NEEDS(communication) |
                         NEEDS(collectives) | NEEDS(stragglers)},
};

TopicId topic_of(ViewId view)
{
    TopicId topic = 0;
    while (topic < TOPIC_COUNT && !(topics[topic].views >> view & 1))
        topic++;
    return topic;
}
