#include "intercept/mpi_library.h"

#include "base/libraries.h"
#include "kernspan_format.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>

/* Calls PMPI_name, which has this list of parameter types. Gives whether that succeeded. */
#define ASK(name, types, ...)                                                                                \
    ({                                                                                                       \
        static RealFunction asked = {"PMPI_" #name, "", NULL};                                               \
        __typeof__(int types) *ask = real_function(&asked, NULL);                                            \
        ask &&ask(__VA_ARGS__) == 0;                                                                         \
    })

static MpiLibrary library;
static bool detected;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Table communicators; /* by handle */

/* A program that uses a library's variable has its own copy, and that copy is the handle. */
static MpiHandle address_of(RealFunction *symbol)
{
    void *address = dlsym(RTLD_DEFAULT, symbol->name);
    dlerror();
    return (MpiHandle)(address ? address : real_function(symbol, NULL));
}

static MpiLibrary detect(void)
{
    static RealFunction world = {"ompi_mpi_comm_world", "", NULL}, none = {"ompi_mpi_comm_null", "", NULL},
                        byte = {"ompi_mpi_byte", "", NULL}, of_mpich = {"MPIR_Dup_fn", "", NULL};
    if (address_of(&world))
        return (MpiLibrary){sizeof(void *), address_of(&world), address_of(&none), address_of(&byte),
                            .no_process = -2};
    if (address_of(&of_mpich))
        return (MpiLibrary){sizeof(int),      0x44000000,       0x04000000,
                            0x4c00010d,       .no_process = -1, .no_status = (void *)1,
                            .source_index = 2};
    return (MpiLibrary){0};
}

const MpiLibrary *mpi_library(void)
{
    if (UNLIKELY(!LOAD(detected))) {
        PRESERVE_THREAD_STATE;
        MpiLibrary found = detect();
        LOCKED(&lock);
        if (!detected)
            library = found;
        STORE(detected, true);
    }
    return library.handle_bytes ? &library : NULL;
}

/* Where a handle is an int, the rest of its register is undefined. */
static MpiHandle without_padding(MpiHandle handle)
{
    return library.handle_bytes == sizeof(int) ? (uint32_t)handle : handle;
}

MpiHandle mpi_handle_at(const void *handles, size_t index)
{
    MpiHandle handle = 0;
    memcpy(&handle, (const char *)handles + index * library.handle_bytes, library.handle_bytes);
    return handle;
}

/* Returns 0 if the members are not known. */
static uint64_t hash_members(MpiHandle group, MpiHandle world, int size)
{
    size_t bytes = 2 * sizeof(int) * (size_t)size;
    int *ranks = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (ranks == MAP_FAILED)
        return 0;
    for (int rank = 0; rank < size; rank++)
        ranks[rank] = rank;
    bool known = ASK(Group_translate_ranks, (MpiHandle, int, const int *, MpiHandle, int *), group, size,
                     ranks, world, ranks + size);
    uint64_t hash = known ? hash_bytes(ranks + size, bytes / 2) : 0;
    munmap(ranks, bytes);
    return hash;
}

/* Communicators with the same members get the same id. Their blocking collectives are in one order on all
 * ranks, because they could otherwise deadlock. */
static uint64_t id_of(MpiHandle communicator, int size)
{
    MpiHandle handles[] = {communicator, library.world}, groups[COUNT_OF(handles)] = {0};
    size_t found = 0;
    while (found < COUNT_OF(handles) &&
           ASK(Comm_group, (MpiHandle, MpiHandle *), handles[found], &groups[found]))
        found++;
    uint64_t id = found == COUNT_OF(handles) ? hash_members(groups[0], groups[1], size) : 0;
    while (found-- > 0)
        (void)ASK(Group_free, (MpiHandle *), &groups[found]);
    return id;
}

/* A program that uses MPI's sessions has no MPI_COMM_WORLD. */
static bool world_exists(void)
{
    int initialized = 0, finalized = 1;
    return ASK(Initialized, (int *), &initialized) && initialized && ASK(Finalized, (int *), &finalized) &&
           !finalized;
}

/* Leaves the id 0. */
static MpiCommunicator rank_and_size_of(MpiHandle handle)
{
    int is_inter = 1, rank, size;
    if (handle && handle != library.no_communicator && world_exists() &&
        ASK(Comm_test_inter, (MpiHandle, int *), handle, &is_inter) && !is_inter &&
        ASK(Comm_rank, (MpiHandle, int *), handle, &rank) &&
        ASK(Comm_size, (MpiHandle, int *), handle, &size))
        return (MpiCommunicator){0, rank, size};
    return (MpiCommunicator){0, -1, -1};
}

/* Open MPI's Fortran bindings free a communicator without a wrapped call, and its handle is then used again.
 * The size and the rank index the program's arrays, so they are asked for each time, and only the id is kept.
 */
MpiCommunicator mpi_communicator(MpiHandle handle)
{
    PRESERVE_THREAD_STATE;
    handle = without_padding(handle);
    MpiCommunicator *known = table_get_pointer(&communicators, handle), found = rank_and_size_of(handle);
    if (found.size <= 0)
        return found;
    if (LIKELY(known && LOAD(known->size) == found.size && known->rank == found.rank))
        return *known;
    mpi_forget_communicator(handle);
    found.id = id_of(handle, found.size);
    LOCKED(&lock);
    if ((known || (known = permanent_memory(sizeof *known))) && !known->size) {
        known->id = found.id;
        known->rank = found.rank;
        STORE(known->size, found.size);
        table_put(&communicators, handle, (uintptr_t)known);
    }
    return found;
}

void mpi_forget_communicator(MpiHandle handle)
{
    MpiCommunicator *known = table_get_pointer(&communicators, handle);
    if (known)
        STORE(known->size, 0);
}

uint64_t mpi_bytes(int64_t count, MpiHandle type)
{
    int bytes = 0;
    if (count > 0 && (!ASK(Type_size, (MpiHandle, int *), type, &bytes) || bytes < 0))
        return KSPAN_UNKNOWN_BYTES;
    return (uint64_t)count * (uint64_t)bytes;
}

uint64_t mpi_received_bytes(const void *status)
{
    int bytes = -1;
    return ASK(Get_count, (const void *, MpiHandle, int *), status, library.byte_type, &bytes) && bytes >= 0
               ? (uint64_t)bytes
               : KSPAN_UNKNOWN_BYTES;
}
