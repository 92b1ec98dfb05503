/* A loop of MPI_Test or MPI_Iprobe is a wait, and may make millions of calls. So polls get one record for
 * each spin: a series of polls that find nothing, between which the thread hardly computes and makes no other
 * recorded call. It may yield, sleep or lose its core.
 *
 *     MPI_Irecv   test test test test test TEST   launch   test   (host code)   test   (host code)   TEST
 *                 |--------- recorded --------|                                                      |--|
 *
 * The record is written when a poll succeeds, or earlier once the spin has lasted a millisecond. It then has
 * the result KSPAN_NOT_READY, and grows while the spin goes on. It also takes in the next spin of a
 * millisecond, as long as the computing between its spins is at most a quarter of its time. */
#pragma once

#include "intercept/calls.h"

/* Call this before each poll. It returns false if polls are not recorded now. */
bool poll_begins(void);

/* Call this after a poll that has found nothing. It returns whether the spin needs its record now. */
bool poll_fails(void);

/* Ends the spin's record if it has one, and otherwise returns false. */
bool spin_succeeds(void);

uint64_t spin_start_ns(void);

/* Makes a call that has just begun the record of the spin, and ends it. `open` may be NULL. */
void spin_record(OpenCall *open, bool has_succeeded);

/* Whether this thread has just polled in vain. */
bool is_spinning(uint64_t time_ns);
