/* The names of the entries in the payloads of NCCL's NVTX ranges. The layouts have changed between releases,
 * but these names have kept their meaning. The recorder reads them from NCCL, and the analyzer from Nsight's
 * exports. */
#pragma once

/* X(name, what it holds) */
#define KSPAN_NCCL_PAYLOAD_ENTRIES(X)                                                                        \
    X("NCCL communicator ID", COMMUNICATOR)                                                                  \
    X("Message size [bytes]", BYTES)                                                                         \
    X("Block size [bytes]", BYTES)                                                                           \
    X("Bytes", BYTES)                                                                                        \
    X("No. of ranks", SIZE)                                                                                  \
    X("No. of devices", SIZE)                                                                                \
    X("Rank", RANK)                                                                                          \
    X("Root", PEER)                                                                                          \
    X("Peer rank", PEER)

/* Only a split has the first entry, and only a shrink has the second. Their payloads may describe the parent.
 */
#define KSPAN_NCCL_SPLIT_ENTRY "Parent NCCL communicator ID"
#define KSPAN_NCCL_SHRINK_ENTRY "num_exclude"
