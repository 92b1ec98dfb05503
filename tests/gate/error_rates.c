/* Measures how often the gate is wrong, on simulated runs. It prints two counts: the trials in which an
 * unchanged candidate failed, and the trials in which a kernel that is 10% slower was caught.
 *
 * A run has twenty steps, of which the first is the warm-up, and launches each kernel once per step.
 * Kernels take 200 us to 2 ms. Each launch has 5% noise, and each run has NOISE as well. With "shared",
 * all of a run's kernels get the same random factor. With "separate", each kernel gets its own. */
#include "base/memory.h"
#include "compare/judge.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MEASURED_STEPS = 19,
    TOTALS = 2,
    HOST_NS = 50000
};

typedef struct {
    size_t kernels, runs;
    double noise;
    bool shared;
    unsigned short seed[3];
    Change *changes; /* the kernels, then computation time and step time */
    double *values, *times_ns;
} Simulation;

static double random_normal(Simulation *simulation)
{
    double radius = sqrt(-2 * log(1 - erand48(simulation->seed)));
    return radius * cos(2 * M_PI * erand48(simulation->seed));
}

static double *values_of(const Simulation *simulation, size_t row, Side side)
{
    return simulation->values + (row * SIDE_COUNT + side) * simulation->runs;
}

/* Single launches are not simulated. The mean of normal noise is normal too, so each run's mean is drawn
 * directly. */
static void make_runs(Simulation *simulation, Side side, size_t slower_kernel)
{
    for (size_t run = 0; run < simulation->runs; run++) {
        double shared_noise = random_normal(simulation);
        double total_ns = 0;
        for (size_t kernel = 0; kernel < simulation->kernels; kernel++) {
            double time_ns = simulation->times_ns[kernel] * (kernel == slower_kernel ? 1.1 : 1);
            time_ns *=
                1 + simulation->noise * (simulation->shared ? shared_noise : random_normal(simulation));
            time_ns *= 1 + 0.05 / sqrt(MEASURED_STEPS) * random_normal(simulation);
            total_ns += values_of(simulation, kernel, side)[run] = time_ns;
        }
        values_of(simulation, simulation->kernels, side)[run] = total_ns;
        values_of(simulation, simulation->kernels + 1, side)[run] = total_ns + HOST_NS;
    }
}

static bool gate_fails(Simulation *simulation)
{
    size_t rows = simulation->kernels + TOTALS;
    for (size_t row = 0; row < rows; row++)
        simulation->changes[row] = (Change){
            .unit = CELL_TIME,
            .is_total = row >= simulation->kernels,
            .values = {values_of(simulation, row, BASELINE), values_of(simulation, row, CANDIDATE)},
            .present = {true, true},
            .threshold = DEFAULT_THRESHOLD,
            .floor = DEFAULT_FLOOR_NS,
            .may_fail = true,
        };
    judge_changes(simulation->changes, rows,
                  &(JudgeOptions){.runs = {simulation->runs, simulation->runs}, .gating = true});
    bool fails = false;
    for (size_t row = 0; row < rows; row++)
        fails |= simulation->changes[row].fails;
    return fails;
}

int main(int argc, char **argv)
{
    if (argc != 6) {
        fputs("usage: error_rates TRIALS KERNELS RUNS NOISE shared|separate\n", stderr);
        return 2;
    }
    Simulation simulation = {strtoul(argv[2], NULL, 10), strtoul(argv[3], NULL, 10), strtod(argv[4], NULL),
                             strcmp(argv[5], "shared") == 0, .seed = {1, 2, 3}};
    simulation.changes = memory_new(simulation.kernels + TOTALS, sizeof(Change));
    simulation.values =
        memory_new((simulation.kernels + TOTALS) * SIDE_COUNT * simulation.runs, sizeof(double));
    simulation.times_ns = memory_new(simulation.kernels, sizeof(double));
    int false_alarms = 0;
    int caught = 0;
    for (long trial = strtol(argv[1], NULL, 10); trial > 0; trial--) {
        for (size_t kernel = 0; kernel < simulation.kernels; kernel++)
            simulation.times_ns[kernel] = 200000 * pow(10, erand48(simulation.seed));
        make_runs(&simulation, BASELINE, SIZE_MAX);
        make_runs(&simulation, CANDIDATE, SIZE_MAX);
        false_alarms += gate_fails(&simulation);
        size_t slower = erand48(simulation.seed) * simulation.kernels;
        make_runs(&simulation, CANDIDATE, slower);
        caught += gate_fails(&simulation) && simulation.changes[slower].fails;
    }
    printf("%d %d\n", false_alarms, caught);
    free(simulation.changes);
    free(simulation.values);
    free(simulation.times_ns);
    return 0;
}
