/* Measures how often the gate is wrong, on simulated runs.
 *
 *     error_rates TRIALS KERNELS RUNS NOISE shared|separate|drift kernel|step FACTOR
 *
 * A run has twenty steps, of which the first is the warm-up, and launches each kernel once per step. Kernels
 * take 200 us to 2 ms. Each launch has 5% noise, and each run has NOISE as well:
 *
 *     shared    all of a run's kernels get the same random factor
 *     separate  each kernel gets its own
 *     drift     both runs of a pair get the same factor, and each a fifth as much of its own
 *
 * RUNS is "stored:N" for N runs a side that are not paired, "paired:N" as with --runs N, or "adding:N" for a
 * gate that adds runs up to that limit. One kernel, or the whole step, is made FACTOR times as slow.
 *
 * It prints the trials in which an unchanged candidate failed or was refused, the trials in which the slower
 * one failed, the mean number of runs a side for each of the two, and the median of the smallest slowdown
 * that the passes of the unchanged candidate state. A slower kernel counts only if its own row fails. */
#include "base/memory.h"
#include "base/text.h"
#include "compare/looks.h"
#include "compare/significance.h"
#include "compare/statistics.h"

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
    size_t kernels, most_runs;
    bool paired, adding;
    double noise;
    bool separate, drifts;
    unsigned short seed[3];
    Change *changes; /* the kernels, then computation time and step time */
    double *values, *times_ns;
} Simulation;

typedef struct {
    size_t kernel; /* or SIZE_MAX for all of them */
    double factor;
} Slowdown;

typedef struct {
    bool fails, is_refused;
    size_t runs;
    double detectable;
} Outcome;

static double random_normal(Simulation *simulation)
{
    double radius = sqrt(-2 * log(1 - erand48(simulation->seed)));
    return radius * cos(2 * M_PI * erand48(simulation->seed));
}

static double random_factor(Simulation *simulation, double noise)
{
    return fmax(1 + noise * random_normal(simulation), 0.1);
}

static double *values_of(const Simulation *simulation, size_t row, Side side)
{
    return simulation->values + (row * SIDE_COUNT + side) * simulation->most_runs;
}

/* Single launches are not simulated. The mean of normal noise is normal too, so each run's mean is drawn
 * directly. */
static void make_run(Simulation *simulation, Side side, size_t run, double run_factor, Slowdown slowdown)
{
    double total_ns = 0;
    for (size_t kernel = 0; kernel < simulation->kernels; kernel++) {
        double time_ns = simulation->times_ns[kernel];
        time_ns *= slowdown.kernel == SIZE_MAX || slowdown.kernel == kernel ? slowdown.factor : 1;
        time_ns *= simulation->separate ? random_factor(simulation, simulation->noise) : run_factor;
        time_ns *= random_factor(simulation, 0.05 / sqrt(MEASURED_STEPS));
        total_ns += values_of(simulation, kernel, side)[run] = time_ns;
    }
    values_of(simulation, simulation->kernels, side)[run] = total_ns;
    values_of(simulation, simulation->kernels + 1, side)[run] = total_ns + HOST_NS;
}

static void make_pair(Simulation *simulation, size_t run, Slowdown slowdown)
{
    double of_pair = simulation->drifts ? random_factor(simulation, simulation->noise) : 1;
    double noise = simulation->drifts ? simulation->noise / 5 : simulation->noise;
    make_run(simulation, BASELINE, run, of_pair * random_factor(simulation, noise), (Slowdown){0, 1});
    make_run(simulation, CANDIDATE, run, of_pair * random_factor(simulation, noise), slowdown);
}

static void judge_runs(Simulation *simulation, const JudgeOptions *options)
{
    size_t rows = simulation->kernels + TOTALS;
    for (size_t row = 0; row < rows; row++)
        simulation->changes[row] = (Change){
            .unit = CELL_TIME,
            .is_total = row >= simulation->kernels,
            .is_step_time = row == rows - 1,
            .values = {values_of(simulation, row, BASELINE), values_of(simulation, row, CANDIDATE)},
            .present = {true, true},
            .threshold = DEFAULT_THRESHOLD,
            .floor = DEFAULT_FLOOR_NS,
            .may_fail = true,
        };
    judge_changes(simulation->changes, rows, options);
}

static Outcome run_gate(Simulation *simulation, Slowdown slowdown)
{
    size_t rows = simulation->kernels + TOTALS, runs = 0;
    JudgeOptions options = {.gating = true, .paired = simulation->paired};
    Look look;
    do {
        look = simulation->adding ? look_after(runs, simulation->most_runs)
                                  : (Look){simulation->most_runs, 1, true};
        for (; runs < look.runs; runs++)
            make_pair(simulation, runs, slowdown);
        options.runs[BASELINE] = options.runs[CANDIDATE] = runs;
        options.look_share = look.share;
        options.may_add_runs = !look.is_last;
        judge_runs(simulation, &options);
    } while (!look.is_last && look_at(simulation->changes, rows, &options) == LOOK_UNDECIDED);
    const Change *step = &simulation->changes[rows - 1];
    Outcome outcome = {.is_refused = significance_is_unproven_jump(step), .runs = runs};
    outcome.detectable = significance_detectable_rise(step, &options);
    for (size_t row = 0; row < rows; row++)
        outcome.fails |= simulation->changes[row].fails;
    return outcome;
}

static void run_trials(Simulation *simulation, long trials, bool slows_one_kernel, double factor)
{
    int false_alarms = 0, caught = 0;
    double unchanged_runs = 0, slower_runs = 0, *detectable = memory_new(trials, sizeof *detectable);
    for (long trial = 0; trial < trials; trial++) {
        for (size_t kernel = 0; kernel < simulation->kernels; kernel++)
            simulation->times_ns[kernel] = 200000 * pow(10, erand48(simulation->seed));
        Outcome unchanged = run_gate(simulation, (Slowdown){0, 1});
        false_alarms += unchanged.fails || unchanged.is_refused;
        unchanged_runs += unchanged.runs;
        detectable[trial] = unchanged.detectable;
        size_t kernel =
            slows_one_kernel ? (size_t)(erand48(simulation->seed) * simulation->kernels) : SIZE_MAX;
        Outcome slower = run_gate(simulation, (Slowdown){kernel, factor});
        caught += slows_one_kernel ? simulation->changes[kernel].fails : slower.fails;
        slower_runs += slower.runs;
    }
    printf("%d %d %.1f %.1f %.4f\n", false_alarms, caught, unchanged_runs / trials, slower_runs / trials,
           median_of(detectable, trials));
    free(detectable);
}

int main(int argc, char **argv)
{
    if (argc != 8 || !strchr(argv[3], ':')) {
        fputs("usage: error_rates TRIALS KERNELS stored|paired|adding:RUNS NOISE shared|separate|drift "
              "kernel|step FACTOR\n",
              stderr);
        return 2;
    }
    Simulation simulation = {.kernels = strtoul(argv[2], NULL, 10),
                             .most_runs = strtoul(strchr(argv[3], ':') + 1, NULL, 10),
                             .paired = !text_starts_with(argv[3], "stored"),
                             .adding = text_starts_with(argv[3], "adding"),
                             .noise = strtod(argv[4], NULL),
                             .separate = strcmp(argv[5], "separate") == 0,
                             .drifts = strcmp(argv[5], "drift") == 0,
                             .seed = {1, 2, 3}};
    simulation.changes = memory_new(simulation.kernels + TOTALS, sizeof(Change));
    simulation.values =
        memory_new((simulation.kernels + TOTALS) * SIDE_COUNT * simulation.most_runs, sizeof(double));
    simulation.times_ns = memory_new(simulation.kernels, sizeof(double));
    run_trials(&simulation, strtol(argv[1], NULL, 10), strcmp(argv[6], "kernel") == 0, strtod(argv[7], NULL));
    free(simulation.changes);
    free(simulation.values);
    free(simulation.times_ns);
    return 0;
}
