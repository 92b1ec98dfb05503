/* Tells planes, lines and stats by their names. */
#include "base/text.h"
#include "import/xla/xla.h"

#include <stdlib.h>

/* A viewer may put the name of the host before that of the plane. */
XlaPlane xla_plane(const char *name)
{
    static const char GPU[] = "/device:GPU:";
    const char *gpu = strstr(name, GPU);
    if (gpu) {
        unsigned long device = strtoul(gpu + strlen(GPU), NULL, 10);
        return (XlaPlane){XLA_PLANE_GPU, device <= INT32_MAX ? (int32_t)device : 0};
    }
    /* Mosaic's planes show the inside of kernels that the GPU's plane has already. */
    if (strstr(name, "/device:") && !strstr(name, ":MOSAIC:"))
        return (XlaPlane){.kind = XLA_PLANE_OTHER_DEVICE};
    bool is_host = strstr(name, "/host:") && !strstr(name, "/host:tfstreamz");
    return (XlaPlane){.kind = is_host ? XLA_PLANE_HOST : XLA_PLANE_OTHER};
}

/* XProf derives these lines from the others, or they hold no work. */
static bool is_summary_line(const char *name)
{
    static const char *const SUMMARIES[] = {
        "Steps",          "XLA Modules",       "XLA TraceMe",        "Framework ",
        "TensorFlow ",    "Source code",       "_counters_",         "Launch Stats",
        "CUPTI overhead", "Sparse Core Steps", "Sparse Core Modules"};
    for (size_t i = 0; i < COUNT_OF(SUMMARIES); i++)
        if (text_starts_with(name, SUMMARIES[i]))
            return true;
    return false;
}

/* On a GPU, "XLA Ops" repeats the streams' kernels. On a TPU, it is the only record of the work. */
static XlaLineKind line_kind(XlaPlaneKind plane, const char *name)
{
    if (plane == XLA_PLANE_HOST)
        return XLA_LINE_THREAD;
    if (plane == XLA_PLANE_OTHER || is_summary_line(name))
        return XLA_LINE_IGNORED;
    if (plane != XLA_PLANE_GPU)
        return XLA_LINE_UNREAD;
    if (strstr(name, "XLA Ops"))
        return XLA_LINE_IGNORED;
    return !*name || text_starts_with(name, "Stream") ? XLA_LINE_STREAM : XLA_LINE_UNREAD;
}

/* XLA keeps only the low 32 bits of an id when it writes JSON, so the same is done for every file. */
XlaLine xla_line(XlaPlane plane, const char *name, int64_t id)
{
    XlaLine line = {
        .kind = line_kind(plane.kind, name), .device = plane.device, .id = (uint32_t)id, .index = NONE};
    if (text_starts_with(name, "tf_")) { /* one of XLA's own worker threads */
        line.runtime_start_ns = -TIME_LIMIT_NS;
        line.runtime_end_ns = TIME_LIMIT_NS;
    }
    return line;
}

XlaStat xla_stat_named(const char *name)
{
#define XLA_STAT_NAME(constant, name) name,
    static const char *const NAMES[] = {XLA_STATS(XLA_STAT_NAME)};
#undef XLA_STAT_NAME
    int found = text_index(name, NAMES, XLA_STAT_COUNT);
    return found < 0 ? XLA_STAT_UNUSED : (XlaStat)found;
}
