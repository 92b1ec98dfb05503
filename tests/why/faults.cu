// Each mode plants one fault in a single process, and can also run with that fault fixed.
#include "loop.cuh"

constexpr long MODEL_US = 40000;
constexpr int MANY = 200;
constexpr int LAYERS = 4;

static void healthy(long)
{
    cudaStream_t stream = new_stream();
    run_steps([&](int) {
        for (int layer = 0; layer < LAYERS; layer++) {
            keep_busy(MODEL_US / LAYERS, stream);
            host_operator("prepare", 2000);
        }
    });
}

static void launch_bound(long fixed)
{
    cudaStream_t stream = new_stream();
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < MANY; i++)
        keep_busy(3, stream);
    MUST(cudaStreamEndCapture(stream, &graph));
    MUST(cudaGraphInstantiate(&executable, graph));
    run_steps([&](int) {
        if (fixed)
            MUST(cudaGraphLaunch(executable, stream));
        else
            repeat_in_operator("elementwise", MANY, 50, [&] { keep_busy(3, stream); });
        keep_busy(MODEL_US, stream);
    });
}

static void synchronization(long fixed)
{
    cudaStream_t stream = new_stream();
    run_steps([&](int) {
        for (int layer = 0; layer < LAYERS; layer++) {
            if (layer > 0 && !fixed) {
                kernspan_operator_begin("check_for_nan");
                MUST(cudaStreamSynchronize(stream));
                kernspan_end();
            }
            if (layer > 0)
                host_operator("prepare", 4000);
            keep_busy(MODEL_US / LAYERS, stream);
        }
    });
}

static void pageable_copy(long fixed)
{
    constexpr size_t BATCH_BYTES = 160 << 20;
    cudaStream_t stream = new_stream(), copying = new_stream();
    char *on_device = device_bytes(BATCH_BYTES);
    void *batch = fixed ? nullptr : malloc(BATCH_BYTES);
    if (fixed)
        MUST(cudaMallocHost(&batch, BATCH_BYTES));
    run_steps([&](int) {
        kernspan_operator_begin("upload");
        MUST(
            cudaMemcpyAsync(on_device, batch, BATCH_BYTES, cudaMemcpyHostToDevice, fixed ? copying : stream));
        kernspan_end();
        keep_busy(MODEL_US, stream);
    });
}

static void tiny_copies(long fixed)
{
    constexpr size_t EACH = 64;
    cudaStream_t stream = new_stream();
    char *on_device = device_bytes(MANY * EACH);
    void *values;
    MUST(cudaMallocHost(&values, MANY * EACH));
    run_steps([&](int) {
        repeat_in_operator("upload", fixed ? 1 : MANY, 50, [&] {
            MUST(cudaMemcpyAsync(on_device, values, fixed ? MANY * EACH : EACH, cudaMemcpyHostToDevice,
                                 stream));
        });
        keep_busy(MODEL_US, stream);
    });
}

static void allocation(long fixed)
{
    cudaStream_t stream = new_stream();
    run_steps([&](int) {
        for (int layer = 0; layer < LAYERS; layer++) {
            if (layer > 0)
                host_operator("prepare", 4000);
            kernspan_operator_begin("attention");
            char *workspace = fixed ? nullptr : device_bytes(1 << 20);
            keep_busy(MODEL_US / LAYERS, stream);
            if (workspace)
                MUST(cudaFree(workspace));
            kernspan_end();
        }
    });
}

// With the fix, the host does the work for the next step while the device runs this one.
static void work_on_host(long fixed, KernspanKind kind, const char *name)
{
    cudaStream_t stream = new_stream();
    run_steps([&](int) {
        if (fixed)
            keep_busy(MODEL_US, stream);
        kernspan_begin(kind, name);
        host_work(15000);
        kernspan_end();
        if (!fixed)
            keep_busy(MODEL_US, stream);
    });
}

static void dataloader(long fixed)
{
    work_on_host(fixed, KERNSPAN_DATALOADER, "next_batch");
}

static void host_code(long fixed)
{
    work_on_host(fixed, KERNSPAN_OPERATOR, "tokenize");
}

static void outlier_step(long fixed)
{
    cudaStream_t stream = new_stream();
    run_steps([&](int step) {
        keep_busy(MODEL_US, stream);
        MUST(cudaStreamSynchronize(stream));
        if (step == 4 && !fixed)
            host_operator("checkpoint", 120000);
    });
}

static void memory_growth(long fixed)
{
    cudaStream_t stream = new_stream();
    run_steps([&](int) {
        if (!fixed)
            device_bytes(3 << 20);
        keep_busy(MODEL_US, stream);
    });
}

// The second stream's kernel cannot start before the first's has ended; the third's is off the path.
static void stream_wait(long)
{
    cudaStream_t first = new_stream(), second = new_stream(), third = new_stream();
    cudaEvent_t event = new_event();
    float *values = device_floats();
    script_kernels("fill=30ms,scale=10ms");
    run_steps([&](int) {
        fill<<<BLOCKS, THREADS, 0, first>>>(values, 1);
        make_wait(second, first, event);
        scale<2><<<BLOCKS, THREADS, 0, second>>>(values);
        keep_busy(2000, third);
    });
}

int main(int argc, char **argv)
{
    static const Mode modes[] = {
        {"healthy", healthy},
        {"launch_bound", launch_bound},
        {"synchronization", synchronization},
        {"pageable_copy", pageable_copy},
        {"tiny_copies", tiny_copies},
        {"allocation", allocation},
        {"dataloader", dataloader},
        {"host_code", host_code},
        {"outlier_step", outlier_step},
        {"memory_growth", memory_growth},
        {"stream_wait", stream_wait},
        {nullptr, nullptr},
    };
    return run_mode(modes, argc, argv);
}
