"""Writes small exports of Nsight Systems, with the tables and columns of a real one."""

import sqlite3
from contextlib import closing

OWN_PREFIXES = ("NVTX_", "CUDA_", "MPI_", "DIAGNOSTIC_")
STRINGS = {
    1: "cudaLaunchKernel_v7000",
    2: "gemm<float>()",
    3: "ncclAllReduce",
    4: "cudaMalloc_v3020",
    5: "TOKEN=hush",
    6: "ncclDevKernel_AllReduce_Sum_f32_RING_LL",
}


def global_id(pid, tid=0):
    return 1 << 48 | pid << 24 | tid


def call(pid, start, correlation, name=1, result=0):
    where = {"globalTid": global_id(pid, pid + 1), "correlationId": correlation}
    return {"start": start, "end": start + 5, "nameId": name, "returnValue": result} | where


def work(pid, start, end, correlation, **more):
    where = {"globalPid": global_id(pid), "deviceId": pid % 10, "streamId": 7, "correlationId": correlation}
    return {"start": start, "end": end} | where | more


def nvtx(pid, start, end, text, kind=59, text_id=None, domain=0):
    where = {"globalTid": global_id(pid, pid + 1), "domainId": domain}
    return {"start": start, "end": end, "eventType": kind, "text": text, "textId": text_id} | where


def export(path, **tables):
    tables = {
        name if name.startswith(OWN_PREFIXES) else f"CUPTI_ACTIVITY_KIND_{name}": rows
        for name, rows in tables.items()
    }
    tables["StringIds"] = [{"id": key, "value": value} for key, value in STRINGS.items()]
    with closing(sqlite3.connect(path)) as database, database:
        for name, rows in tables.items():
            database.execute(f"CREATE TABLE {name} ({', '.join(f'[{column}]' for column in rows[0])})")
            marks = ", ".join(f":{column}" for column in rows[0])
            database.executemany(f"INSERT INTO {name} VALUES ({marks})", rows)
    return path
