"""The assertions that the checks make about a report."""

# A skew between the host's and the device's clock is reported, but no data is lost.
HARMLESS = {"clock_skew_events"}


def problems(tables):
    return {row["problem"] for row in tables["health"]} - HARMLESS


def assert_healthy(tables, timing="cupti"):
    assert tables["run"][0]["device_timing"] == timing, tables["notes"]
    assert not problems(tables), tables["health"]


def named(table, name, key="name"):
    found = [row for row in table if row[key] == name]
    assert len(found) == 1, f"expected one row for {name} among {[row[key] for row in table]}"
    return found[0]


def kernel_count(tables):
    return sum(kernel["calls"] for kernel in tables["kernels"])


def assert_close(what, reported_ns, measured_ns, launches):
    """Allows 2% plus 40 us per launch, because CUDA events are off by tens of microseconds."""
    allowed_ns = 0.02 * measured_ns + 40000 * launches
    assert reported_ns is not None, f"{what} has no time"
    assert abs(reported_ns - measured_ns) <= allowed_ns, (
        f"{what}: {reported_ns} ns in the report, {measured_ns} by events"
    )
    return f"{reported_ns / measured_ns:.4f} times what CUDA events measure"


def assert_equals_cupti_log(tables, log):
    """Compares counts and bytes. Times are not compared: the runs differ, and the kernels are tiny."""
    assert log.of("kernel"), f"CUPTI's own log has no kernel: {log.of('library', 'setup')}"
    copies = [row for row in tables["transfers"] if row["direction"] not in ("memset", "p2p")]
    reported = kernel_count(tables), sum(row["calls"] for row in copies), sum(row["bytes"] for row in copies)
    logged = len(log.of("kernel")), len(log.of("memcpy")), sum(copy["bytes"] for copy in log.of("memcpy"))
    assert reported == logged, (
        f"kernels, copies and their bytes: {reported} in the report, {logged} in the log"
    )
    return f"{logged[0]} kernels and {logged[1]} copies, as CUPTI alone gives"
