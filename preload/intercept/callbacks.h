/* CUPTI's callbacks: the way in for calls that pass no wrapper, and the source of correlation ids, stream ids
 * and the origins of graph nodes. */
#pragma once

#include "device/cupti.h"

CUptiResult callbacks_subscribe(void);
/* Finalizing also leaves CUPTI as if it had never been used. */
void callbacks_unsubscribe(bool finalize);
