/* CUDA events: markers in a stream, which the host can time and other streams can wait for. */
#pragma once

#include <cuda.h>

CUresult sim_event_create(CUevent *event, unsigned flags);
CUresult sim_event_destroy(CUevent event);
CUresult sim_event_record(CUevent event, CUstream handle);
CUresult sim_event_query(CUevent event);
CUresult sim_event_synchronize(CUevent event);
CUresult sim_event_elapsed(float *milliseconds, CUevent start, CUevent end);
CUresult sim_stream_wait_event(CUstream handle, CUevent event);
