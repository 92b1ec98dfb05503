/* The environment variables in which launchers, such as torchrun, mpirun and srun, tell a process its rank.
 * This header is not installed. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

typedef struct {
    const char *rank, *ranks; /* the variables with this process's rank and with the number of ranks */

    /* If set, `summarize` divides its work among this launcher's tasks, and this variable has their number.
     */
    const char *tasks;
    const char *interactive; /* if this variable exists, a person types the commands, so there are no tasks */

    bool numbers_machines; /* the rank is a machine's: it tells `record` commands apart, but not processes */
} KspanLauncher;

/* The innermost launcher comes first, because torchrun often runs under srun. The list ends with a NULL rank.
 */
static inline const KspanLauncher *kspan_launchers(void)
{
    static const KspanLauncher launchers[] = {
        {.rank = "RANK", .ranks = "WORLD_SIZE"},
        {.rank = "OMPI_COMM_WORLD_RANK", .ranks = "OMPI_COMM_WORLD_SIZE", .tasks = "OMPI_COMM_WORLD_SIZE"},
        {.rank = "MV2_COMM_WORLD_RANK", .ranks = "MV2_COMM_WORLD_SIZE"},
        {.rank = "PMI_RANK", .ranks = "PMI_SIZE", .tasks = "PMI_SIZE"},
        /* A batch script also has SLURM_NTASKS, although it is one process. Only srun sets the other count.
         */
        {.rank = "SLURM_PROCID",
         .ranks = "SLURM_NTASKS",
         .tasks = "SLURM_STEP_NUM_TASKS",
         .interactive = "SLURM_PTY_PORT"},
        {.rank = "PMIX_RANK", .ranks = "PMIX_SIZE"},
        {.rank = "NODE_RANK", .ranks = "NNODES", .numbers_machines = true},
        {0},
    };
    return launchers;
}

/* Parses a variable's value as a number from 0 to INT32_MAX. Anything else, including NULL, gives -1. */
static inline int32_t kspan_parse_rank(const char *value)
{
    int saved_errno = errno;
    char *end = NULL;
    long number = value ? strtol(value, &end, 10) : -1;
    errno = saved_errno;
    return end != value && !*end && number >= 0 && number <= INT32_MAX ? (int32_t)number : -1;
}

/* Each field is -1 if no launcher gives it. */
typedef struct {
    int32_t rank, ranks;
} KspanRank;

/* Asks the innermost launcher. `get_variable` is getenv(), or the recorder's replacement for it. */
static inline KspanRank kspan_launcher_rank(char *(*get_variable)(const char *), bool include_machines)
{
    for (const KspanLauncher *launcher = kspan_launchers(); launcher->rank; launcher++) {
        int32_t rank = kspan_parse_rank(get_variable(launcher->rank));
        if (rank >= 0 && (include_machines || !launcher->numbers_machines))
            return (KspanRank){rank, kspan_parse_rank(get_variable(launcher->ranks))};
    }
    return (KspanRank){-1, -1};
}
