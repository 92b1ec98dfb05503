/* Asks the program's MPI library about its handles. The build needs no MPI header, and one recorder serves
 * both families of libraries: in Open MPI a handle is a pointer, and in MPICH and its relatives (Intel MPI,
 * MVAPICH, Cray MPI) it is an int. Either is passed in one register or one stack slot, so MpiHandle can carry
 * both. Only the PMPI_ functions are called, so that other tools do not see these queries. */
#pragma once

#include "base/system.h"

typedef uintptr_t MpiHandle;

/* The values that differ between the families. */
typedef struct {
    size_t handle_bytes;
    MpiHandle world, no_communicator, byte_type;
    int no_process;        /* MPI_PROC_NULL */
    const void *no_status; /* MPI_STATUS_IGNORE */
    size_t source_index;   /* where a status has MPI_SOURCE, counted in ints */
} MpiLibrary;

typedef struct {
    uint64_t id;        /* a hash of its members' ranks in MPI_COMM_WORLD, so it is the same on all of them */
    int32_t rank, size; /* -1 if not known, as for an intercommunicator */
} MpiCommunicator;

/* Room for an MPI_Status of either family. */
typedef struct {
    _Alignas(8) int words[8];
} MpiStatus;

/* Returns NULL if the loaded library is of neither family. The other functions need a result that is not
 * NULL. */
const MpiLibrary *mpi_library(void);

MpiCommunicator mpi_communicator(MpiHandle handle);

/* Call this before a communicator is freed, because its handle may be used again. */
void mpi_forget_communicator(MpiHandle handle);

/* Returns handles[index]. */
MpiHandle mpi_handle_at(const void *handles, size_t index);

/* These return KSPAN_UNKNOWN_BYTES if the library does not tell. An invalid type would end the program, so
 * pass only one that a successful call has used. */
uint64_t mpi_bytes(int64_t count, MpiHandle type);
uint64_t mpi_received_bytes(const void *status);
