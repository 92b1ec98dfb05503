// The demo: trains a three-layer classifier on made-up data. One stream computes while another uploads the
// next batch.   usage: train [STEPS]
#include <math.h>

#include "kernspan.h"
#include "program.h"
#include "train_kernels.cuh"

constexpr int BATCH = 1024, LAYERS = 3, THREADS = 256;
constexpr int WIDTHS[LAYERS + 1] = {256, 1024, 1024, 16};
constexpr int FEATURES = WIDTHS[0], CLASSES = WIDTHS[LAYERS];

// The simulated device runs no kernel, so it is told how long each takes.
constexpr char SIMULATED_TIMES[] = "matmul*Layout1=110ns/block,matmul=95ns/block,relu_backward=5ns/block,"
                                   "relu=4ns/block,softmax=12us,sgd=7ns/block";

struct Layer {
    int inputs, outputs;
    float *weights, *velocity, *weight_gradients, *activations, *gradients;
};

struct Samples {
    float features[BATCH * FEATURES];
    int labels[BATCH];
};

struct Batch {
    Samples *host, *device;
    cudaEvent_t uploaded;
};

static Layer layers[LAYERS];
static Batch batches[2];
static cudaStream_t compute, upload;
static float *device_loss, *host_loss;

static unsigned scramble(unsigned number)
{
    number *= 2654435761u;
    return (number ^ number >> 15) * 2246822519u;
}

static float noise(unsigned index)
{
    return (float)(scramble(index) >> 8) / (1 << 23) - 1;
}

static int blocks_for(int count)
{
    return (count + THREADS - 1) / THREADS;
}

static float *zeros(int count)
{
    float *values;
    MUST(cudaMalloc(&values, count * sizeof(float)));
    MUST(cudaMemsetAsync(values, 0, count * sizeof(float), compute));
    return values;
}

static Layer make_layer(int inputs, int outputs)
{
    int count = inputs * outputs;
    Layer layer = {inputs,
                   outputs,
                   zeros(count),
                   zeros(count),
                   zeros(count),
                   zeros(BATCH * outputs),
                   zeros(BATCH * outputs)};
    float *weights = (float *)malloc(count * sizeof(float)), bound = sqrtf(6.0f / inputs);
    for (int i = 0; i < count; i++)
        weights[i] = bound * noise(count + i);
    MUST(cudaMemcpyAsync(layer.weights, weights, count * sizeof(float), cudaMemcpyHostToDevice, compute));
    MUST(cudaStreamSynchronize(compute));
    free(weights);
    return layer;
}

static void set_up()
{
    kernspan::Scope range("set up");
    MUST(cudaStreamCreateWithFlags(&compute, cudaStreamNonBlocking));
    MUST(cudaStreamCreateWithFlags(&upload, cudaStreamNonBlocking));
    for (int i = 0; i < LAYERS; i++)
        layers[i] = make_layer(WIDTHS[i], WIDTHS[i + 1]);
    for (Batch &batch : batches) {
        MUST(cudaMallocHost(&batch.host, sizeof(Samples)));
        MUST(cudaMalloc(&batch.device, sizeof(Samples)));
        MUST(cudaEventCreateWithFlags(&batch.uploaded, cudaEventDisableTiming));
    }
    device_loss = zeros(1);
    MUST(cudaMallocHost(&host_loss, sizeof(float)));
}

// A sample is random noise, with 1 added to the features that belong to its class.
static void load(Batch &batch, int step)
{
    kernspan::Scope phase(KERNSPAN_DATALOADER);
    for (int sample = 0; sample < BATCH; sample++) {
        unsigned number = step * BATCH + sample;
        int label = batch.host->labels[sample] = (scramble(number) >> 16) % CLASSES;
        for (int i = 0; i < FEATURES; i++)
            batch.host->features[sample * FEATURES + i] =
                noise(number * FEATURES + i) + (i % CLASSES == label);
    }
    MUST(cudaMemcpyAsync(batch.device, batch.host, sizeof(Samples), cudaMemcpyHostToDevice, upload));
    MUST(cudaEventRecord(batch.uploaded, upload));
}

template <Layout A, Layout B>
static void multiply(const float *a, const float *b, float *c, int m, int n, int k)
{
    matmul<A, B><<<dim3(n / TILE, m / TILE), dim3(TILE, TILE), 0, compute>>>(a, b, c, m, n, k);
}

static const float *input_of(int layer, const Batch &batch)
{
    return layer ? layers[layer - 1].activations : batch.device->features;
}

static void forward(const Batch &batch)
{
    kernspan::Scope phase(KERNSPAN_FORWARD);
    MUST(cudaStreamWaitEvent(compute, batch.uploaded));
    for (int i = 0; i < LAYERS; i++) {
        const Layer &layer = layers[i];
        kernspan_operator_begin("linear");
        multiply<PLAIN, PLAIN>(input_of(i, batch), layer.weights, layer.activations, BATCH, layer.outputs,
                               layer.inputs);
        kernspan_end();
        if (i < LAYERS - 1) {
            kernspan::Scope op(KERNSPAN_OPERATOR, "relu");
            relu<<<blocks_for(BATCH * layer.outputs), THREADS, 0, compute>>>(layer.activations,
                                                                             BATCH * layer.outputs);
        }
    }
    kernspan::Scope op(KERNSPAN_OPERATOR, "cross_entropy");
    const Layer &last = layers[LAYERS - 1];
    MUST(cudaMemsetAsync(device_loss, 0, sizeof(float), compute));
    softmax_cross_entropy<<<blocks_for(BATCH), THREADS, 0, compute>>>(
        last.activations, batch.device->labels, last.gradients, device_loss, BATCH, CLASSES);
}

static void backward(const Batch &batch)
{
    kernspan::Scope phase(KERNSPAN_BACKWARD);
    for (int i = LAYERS - 1; i >= 0; i--) {
        const Layer &layer = layers[i];
        if (i < LAYERS - 1) {
            kernspan::Scope op(KERNSPAN_OPERATOR, "relu_backward");
            int count = BATCH * layer.outputs;
            relu_backward<<<blocks_for(count), THREADS, 0, compute>>>(layer.gradients, layer.activations,
                                                                      count);
        }
        kernspan::Scope op(KERNSPAN_OPERATOR, "linear_backward");
        multiply<TRANSPOSED, PLAIN>(input_of(i, batch), layer.gradients, layer.weight_gradients, layer.inputs,
                                    layer.outputs, BATCH);
        if (i)
            multiply<PLAIN, TRANSPOSED>(layer.gradients, layer.weights, layers[i - 1].gradients, BATCH,
                                        layer.inputs, layer.outputs);
    }
}

static void optimize()
{
    kernspan::Scope phase(KERNSPAN_OPTIMIZATION);
    for (const Layer &layer : layers) {
        kernspan::Scope op(KERNSPAN_OPERATOR, "sgd");
        int count = layer.inputs * layer.outputs;
        sgd_momentum<<<blocks_for(count), THREADS, 0, compute>>>(layer.weights, layer.velocity,
                                                                 layer.weight_gradients, count);
    }
}

static float read_loss()
{
    kernspan::Scope range("read loss");
    MUST(cudaMemcpyAsync(host_loss, device_loss, sizeof(float), cudaMemcpyDeviceToHost, compute));
    MUST(cudaStreamSynchronize(compute));
    MUST(cudaGetLastError());
    return *host_loss;
}

int main(int argc, char **argv)
{
    int steps = argc > 1 ? atoi(argv[1]) : 20;
    bool simulated = script_kernels(SIMULATED_TIMES);
    set_up();
    load(batches[0], 0);
    float first_loss = 0, loss = 0;
    for (int step = 0; step < steps; step++) {
        kernspan_step_begin(step);
        forward(batches[step % 2]);
        backward(batches[step % 2]);
        optimize();
        load(batches[(step + 1) % 2], step + 1);
        loss = read_loss();
        first_loss = step ? first_loss : loss;
        kernspan_end();
    }
    MUST(cudaDeviceSynchronize());
    if (simulated)
        printf("train: %d steps on the simulated device, which computes no loss\n", steps);
    else
        printf("train: %d steps, loss %.3f to %.3f\n", steps, first_loss, loss);
}
