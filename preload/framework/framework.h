/* What the recorder exports for the Python shim and its adapter. They ship together, so this may change
 * freely. */
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

int kernspan_framework_is_light(void);
void kernspan_framework_note(const char *sentence);
void kernspan_framework_set_rank(int32_t rank, int32_t world_size);
void kernspan_framework_attach(const char *name_and_version);
void kernspan_framework_watch_tensors(int watch);

/* The program is about to use CUPTI in a way that no wrapper sees. */
void kernspan_framework_hand_over_cupti(void);

/* Around a backward pass whose operators are not recorded. */
void kernspan_framework_backward_begins(void);
void kernspan_framework_backward_ends(void);

/* Odd while the process is recording. It changes whenever a window opens or closes. */
uint32_t kernspan_framework_window(void);

/* Both give the id, or 0 if there is no room. The fields are those of kernspan_framework.h. A module is new
 * if its id is 0. A signature with a key can be found by it, until the process forks. */
uint32_t kernspan_framework_define_module(uint32_t id, uint32_t parent, int64_t parameters, const char *name,
                                          const char *class_name);
uint32_t kernspan_framework_define_signature(uint64_t key, uint32_t module, uint32_t flags, int64_t macs,
                                             int64_t flops, const char *name, const char *shapes,
                                             const char *values);
uint32_t kernspan_framework_find_signature(uint64_t key);

/* Whether so many signatures exist that new ones should leave their inputs out. */
int kernspan_framework_is_crowded(void);

void kernspan_framework_define_graph(int of_backward, const char *name);
void kernspan_framework_define_node(uint32_t index, const uint32_t *edges, uint32_t edge_count,
                                    const char *name, const char *parameter, const char *saved);

/* kernspan_framework_end() closes what the thread opened last with that token, which is any address. */
void kernspan_framework_begin_operator(const void *token, uint32_t signature, uint32_t link);
void kernspan_framework_begin_range(const void *token, int kind, const char *name);
void kernspan_framework_end(const void *token);

/* A signature other than 0 at the end replaces the one that the call began with. */
void kernspan_framework_begin_module(uint32_t signature);
void kernspan_framework_end_module(uint32_t signature);

/* Either of those two as a PyMethodDef, by its name without the prefix. NULL if Python came after the
 * recorder. */
const void *kernspan_framework_find_builtin(const char *name);

/* Lets --steps open or close the window. */
void kernspan_framework_step_begins(int64_t number);
void kernspan_framework_step_found(uint32_t cause, int64_t number, uint64_t start_ns, uint64_t end_ns);
void kernspan_framework_evaluation_found(int64_t number, uint64_t start_ns, uint64_t end_ns);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif
