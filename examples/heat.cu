// Heat spreads over a plate from its edges. After each round of sweeps, the host reads one temperature.
#include <cstdio>
#include <cstdlib>

constexpr int SIDE = 2048, TILE = 16, ROUNDS = 30, SWEEPS = 20;
constexpr size_t BYTES = sizeof(float) * SIDE * SIDE;

__global__ void sweep(const float *old_plate, float *plate)
{
    int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y, at = y * SIDE + x;
    if (x == 0 || y == 0 || x == SIDE - 1 || y == SIDE - 1)
        plate[at] = 100;
    else
        plate[at] = (old_plate[at - 1] + old_plate[at + 1] + old_plate[at - SIDE] + old_plate[at + SIDE]) / 4;
}

static void check(cudaError_t status)
{
    if (status != cudaSuccess) {
        fprintf(stderr, "heat: %s\n", cudaGetErrorString(status));
        exit(1);
    }
}

static void advance(float *plates[2])
{
    for (int i = 0; i < SWEEPS; i++)
        sweep<<<dim3(SIDE / TILE, SIDE / TILE), dim3(TILE, TILE)>>>(plates[i % 2], plates[1 - i % 2]);
}

static float probe(const float *plate)
{
    static float copy[SIDE * SIDE];
    check(cudaMemcpy(copy, plate, BYTES, cudaMemcpyDeviceToHost));
    return copy[SIDE / 2 * SIDE + 10];
}

int main()
{
    float *plates[2], temperature = 0;
    for (float *&plate : plates) {
        check(cudaMalloc(&plate, BYTES));
        check(cudaMemset(plate, 0, BYTES));
    }
    for (int round = 0; round < ROUNDS; round++) {
        advance(plates);
        temperature = probe(plates[0]);
    }
    printf("heat: %.2f degrees at the probe\n", temperature);
}
