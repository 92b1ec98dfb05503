// The kernels of train.cu. Matrices are row-major.
#pragma once

#include <cuda_runtime.h>

constexpr int TILE = 16;

enum Layout {
    PLAIN,
    TRANSPOSED
};

template <Layout LAYOUT>
__device__ float element(const float *matrix, int row, int column, int rows, int columns)
{
    if (row >= rows || column >= columns)
        return 0;
    return LAYOUT == PLAIN ? matrix[row * columns + column] : matrix[column * rows + row];
}

// c (m x n) = a (m x k) times b (k x n)
template <Layout A, Layout B>
__global__ void matmul(const float *a, const float *b, float *c, int m, int n, int k)
{
    __shared__ float left[TILE][TILE], right[TILE][TILE];
    int row = blockIdx.y * TILE + threadIdx.y, column = blockIdx.x * TILE + threadIdx.x;
    float sum = 0;
    for (int start = 0; start < k; start += TILE) {
        left[threadIdx.y][threadIdx.x] = element<A>(a, row, start + threadIdx.x, m, k);
        right[threadIdx.y][threadIdx.x] = element<B>(b, start + threadIdx.y, column, k, n);
        __syncthreads();
        for (int i = 0; i < TILE; i++)
            sum += left[threadIdx.y][i] * right[i][threadIdx.x];
        __syncthreads();
    }
    if (row < m && column < n)
        c[row * n + column] = sum;
}

__device__ int thread_index()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

__global__ void relu(float *values, int count)
{
    int i = thread_index();
    if (i < count)
        values[i] = fmaxf(values[i], 0);
}

__global__ void relu_backward(float *gradients, const float *outputs, int count)
{
    int i = thread_index();
    if (i < count && outputs[i] <= 0)
        gradients[i] = 0;
}

// Adds the batch's mean loss to `loss`, and stores its gradient in `gradients`.
__global__ void softmax_cross_entropy(const float *logits, const int *labels, float *gradients, float *loss,
                                      int batch, int classes)
{
    int sample = thread_index();
    if (sample >= batch)
        return;
    const float *row = logits + sample * classes;
    float largest = row[0], sum = 0;
    for (int c = 1; c < classes; c++)
        largest = fmaxf(largest, row[c]);
    for (int c = 0; c < classes; c++)
        sum += expf(row[c] - largest);
    for (int c = 0; c < classes; c++)
        gradients[sample * classes + c] = (expf(row[c] - largest) / sum - (c == labels[sample])) / batch;
    atomicAdd(loss, (logf(sum) + largest - row[labels[sample]]) / batch);
}

__global__ void sgd_momentum(float *weights, float *velocity, const float *gradients, int count)
{
    int i = thread_index();
    if (i < count) {
        velocity[i] = 0.9f * velocity[i] + gradients[i];
        weights[i] -= 0.02f * velocity[i];
    }
}
