/* Allocations (memory.c) and the copies and memsets between them (transfers.c). Device memory is host
 * memory that is reserved and seldom touched: only small transfers move their bytes. */
#pragma once

#include "device/streams.h"

typedef enum {
    MEMORY_DEVICE,
    MEMORY_MANAGED,
    MEMORY_POOL,
    MEMORY_PINNED,
    MEMORY_PHYSICAL,   /* of cuMemCreate; its address is its handle */
    MEMORY_REGISTERED, /* the program's own, pinned in place */
    MEMORY_MAPPED,     /* a range that cuMemMap has backed */
    MEMORY_VARIABLE,
} MemoryKind;

/* A negative `device` is the current context's. */
CUresult sim_allocate(MemoryKind kind, void **address, size_t bytes, int device);
/* For the kinds whose address the caller chooses. */
CUresult sim_adopt(MemoryKind kind, void *address, size_t bytes, int device);
/* `kinds` has a bit for each kind that the call may free. */
CUresult sim_free(unsigned kinds, const void *address);
void sim_memory_release_context(const Context *context);

/* A __device__ variable: the host's shadow of it stands for its memory on device 0. */
void sim_variable_register(void *shadow, size_t bytes);

Place sim_place_of(const void *address);
size_t sim_free_bytes(int device);

/* A transfer is `rows` rows of `row_bytes` each. */
typedef struct {
    size_t row_bytes, rows;
    CUstream stream;
    bool asynchronous;
} Transfer;

CUresult sim_copy(void *to, const void *from, Transfer transfer);
CUresult sim_memset(void *to, unsigned value, Transfer transfer);
