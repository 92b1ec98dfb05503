// The runtime API in many small modes. It is one translation unit because nvcc is slow, and build.mk links it
// in each way that a program can reach the runtime.
#include <initializer_list>

#include "calls.cuh"
#include "jobs.cuh"

static void everything(long)
{
    for (auto mode : {launches, copies, allocations, errors, streams, threads})
        mode(0);
}

int main(int argc, char **argv)
{
    static const Mode modes[] = {
        {"everything", everything},
        {"launches", launches},
        {"copies", copies},
        {"allocations", allocations},
        {"errors", errors},
        {"streams", streams},
        {"threads", threads},
        {"reset", reset},
        {"devices", devices},
        {"steps", steps},
        {"graphs", graphs},
        {"built-graph", built_graph},
        {"unannotated", unannotated},
        {"window", window},
        {"serve", serve},
        {"killed", killed},
        {"timed", timed},
        {"launch-bound", launch_bound},
        {"replay-bound", replay_bound},
        {nullptr, nullptr},
    };
    script_kernels("fill=7us:9us:14us,scale=1500ns/block");
    return run_mode(modes, argc, argv);
}
