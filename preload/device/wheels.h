/* Finds the CUPTI of NVIDIA's wheels. Each function gives the opened library, or NULL. */
#pragma once

/* In the environment of the Python that this process runs, if it runs one. */
void *wheels_open_pythons_cupti(int major);

/* In the environment that the recorder itself is installed in. */
void *wheels_open_recorders_cupti(int major);

/* In an environment whose programs are on PATH, as those of an activated one are. */
void *wheels_open_active_cupti(int major);
