/* Finds CUPTI among the NVIDIA wheels of the Python that this process runs. */
#pragma once

/* Returns dlopen()'s handle, or NULL if the process runs no Python or its environment has no such CUPTI. */
void *wheels_open_pythons_cupti(int major);
