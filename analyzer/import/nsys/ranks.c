/* Gives the processes of an export their ranks in the job, where the export shows them for certain.
 *
 * MPI's ranks are stated. NCCL's are ranks within a communicator, which may be only a group of the job. With
 * tensor groups of 8 on each of two machines, the largest communicator of both exports has ranks 0 to 7. So
 * the largest one is taken to be the job only if all of a process's communicators agree with it, or if the
 * export holds all of their members. A wrong rank would merge two processes, so in doubt no rank is set. */
#include "import/nsys/export.h"

/* Counts the processes in each communicator, by its hash. The caller frees the result. */
static IdMap count_members(const NsysProcess processes[], size_t count)
{
    IdMap members = {0};
    for (size_t i = 0; i < count; i++) {
        ARRAY_FOR_EACH (communicator, &processes[i].communicators.list) {
            uint32_t *known = id_map_at(&members, communicator->hash, 0);
            *known = *known == NONE ? 1 : *known + 1;
        }
    }
    return members;
}

static const NcclCommunicator *largest_of(const NcclCommunicators *communicators)
{
    const NcclCommunicator *largest = NULL;
    ARRAY_FOR_EACH (communicator, &communicators->list)
        if (communicator->size > (largest ? largest->size : 1))
            largest = communicator;
    return largest;
}

static int64_t nccl_rank_of(const NsysProcess *process, const IdMap *members)
{
    const NcclCommunicator *job = largest_of(&process->communicators);
    if (!job || job->rank < 0)
        return UNKNOWN;
    bool all_agree = true, all_are_whole = true;
    ARRAY_FOR_EACH (other, &process->communicators.list) {
        all_agree &= other->size == 1 || (other->size == job->size && other->rank == job->rank);
        all_are_whole &= id_map_get(members, other->hash, 0) == (uint32_t)other->size;
    }
    return all_agree || all_are_whole ? job->rank : UNKNOWN;
}

/* A process without a rank gets its position. That is safe only after ranks that count from 0. */
static bool ranks_are_distinct(const NsysProcess processes[], size_t count)
{
    size_t ranked = 0;
    while (ranked < count && processes[ranked].rank != UNKNOWN)
        ranked++;
    IdMap taken = {0};
    for (size_t i = 0; i < count; i++)
        if (i < ranked ? ranked == count || (size_t)processes[i].rank < ranked : processes[i].rank == UNKNOWN)
            id_map_at(&taken, i < ranked ? (size_t)processes[i].rank : i, 0);
    bool distinct = taken.count == count;
    id_map_free(&taken);
    return distinct;
}

void nsys_assign_ranks(NsysProcess processes[], size_t count)
{
    IdMap members = count_members(processes, count);
    for (size_t i = 0; i < count; i++)
        if (processes[i].rank == UNKNOWN)
            processes[i].rank = nccl_rank_of(&processes[i], &members);
    id_map_free(&members);
    if (ranks_are_distinct(processes, count))
        for (size_t i = 0; i < count; i++)
            processes[i].trace->rank = processes[i].rank;
}
