"""The importers of rocprofv3's JSON and database. Most tests write the same run in both formats."""

import gzip
import json
import sqlite3
from contextlib import closing

import pytest
from harness import health, kernspan, report, row, rows
from rocm_runs import CPU, FILL, GPU0, GPU1, Process, document, training, write_database, write_json

SCALE_NAME = "void scale<float>(float*, int)"


@pytest.fixture(params=["json", "db"])
def write(request, tmp_path):
    writer = write_json if request.param == "json" else write_database
    return lambda *processes, name="100": writer(tmp_path / f"{name}_results.{request.param}", *processes)


def refusal(*arguments):
    return kernspan("report", *arguments, status=2).stderr


def change(path, *statements):
    with closing(sqlite3.connect(path)) as database, database:
        for statement in statements:
            database.execute(statement.replace("@", "_0000640f_aa3c_7a3c_b1e5_000000000064"))
    return path


def exported(path):
    """Return the events of the Chrome export."""
    target = path.with_name("export.json")
    kernspan("export", path, "--to", "chrome", "-o", target)
    return json.loads(target.read_text())["traceEvents"]


def many_launches(count):
    process = Process()
    for at in range(0, count * 10_000, 10_000):
        process.kernel(process.call("hipLaunchKernel", at, at + 2000), at + 3000, at + 3700)
    return process


def test_a_run_without_calls_says_how_to_record_them(write):
    process = Process()
    process.kernel(1, 3000, 3700)
    assert "rocprofv3 --runtime-trace" in row(report(write(process))["notes"])["note"]
    assert report(write(many_launches(2), name="200"))["notes"] == []


def test_a_training_run(write):
    tables = report(write(training()))
    assert health(tables) == {}
    assert {entry["name"]: (entry["calls"], entry["total_ns"]) for entry in tables["kernels"]} == {
        SCALE_NAME: (2, 40_000),
        "__amd_rocclr_fillBufferAligned": (2, 10_000),
        "ncclDevKernel_Generic(ncclDevKernelArgsStorage)": (2, 60_000),
    }
    assert {entry["name"]: entry["calls"] for entry in tables["api"]} == {
        "hipLaunchKernel": 6,
        "hipMemcpy": 2,
        "hipDeviceSynchronize": 2,
        "hipMalloc": 1,
    }
    assert row(tables["transfers"], direction="h2d", calls=2)["bytes"] == 8192
    assert len(tables["steps"]) == 2
    assert row(tables["model"], phase="forward")["device_ns"] == 40_000
    assert [entry["device"] for entry in tables["utilization"]] == [1]
    assert row(tables["collectives"], operation="all_reduce", calls=2)["total_ns"] == 60_000
    assert row(tables["run"], format="rocprofv3")["command"] == "./train --steps 3"


def test_the_grid_counts_blocks_and_the_last_one_may_be_partial(write):
    kernel = rows([event for event in exported(write(training())) if "name" in event], name=SCALE_NAME)[0][
        "args"
    ]
    assert (kernel["grid"], kernel["block"]) == ([4, 2, 1], [256, 1, 1])
    assert (kernel["registers per thread"], kernel["shared memory"]) == (48, 2048)


@pytest.mark.parametrize("options", [{}, {"has_streams": False}, {"collects_counters": True}])
def test_both_formats_give_the_same_tables(tmp_path, options):
    process = training(**options)
    assert report(write_json(tmp_path / "a", process)) == report(write_database(tmp_path / "b", process))


def test_an_export_and_a_summary_give_the_same_tables(write, tmp_path):
    path = write(training())
    exported(path)
    kernspan("summarize", path, "-o", tmp_path / "summary")
    views = "kernels,api,transfers,steps,model,utilization,communication,health"
    assert report(tmp_path / "export.json", views=views) == report(path, views=views)
    assert report(tmp_path / "summary", views=views) == report(path, views=views)


@pytest.mark.parametrize(("has_streams", "wanted"), [(True, {0, 3}), (False, {1, 2})])
def test_queues_stand_in_for_streams(write, has_streams, wanted):
    events = exported(write(training(has_streams=has_streams)))
    assert {event["args"]["stream"] for event in events if event.get("cat") == "kernel"} == wanted


def test_the_directions_of_copies(write):
    process = Process()
    for size, ends in enumerate([(CPU, GPU0), (GPU1, CPU), (GPU0, GPU0), (GPU0, GPU1), (CPU, CPU)], 1):
        process.copy(0, size * 100, size * 100 + 10, *ends, size)
    found = {entry["direction"]: entry["bytes"] for entry in report(write(process))["transfers"]}
    assert found == {"h2d": 1, "d2h": 2, "d2d": 3, "p2p": 4, "h2h": 5}


def test_a_free_has_the_size_and_the_place_of_its_allocation(write):
    process = Process()
    process.free(40, 0xA0)
    process.allocate(10, 0xA0, 1000, GPU1)
    process.allocate(20, 0xB0, 30, CPU)
    process.free(30, 0)
    process.allocate(50, 0xC0, 600, GPU1)
    tables = report(write(process))
    peaks = {entry["place"]: entry["peak_reserved_bytes"] for entry in tables["memory_peaks"]}
    assert (peaks, health(tables)) == ({"gpu:1": 1000, "pinned": 30}, {})


@pytest.mark.parametrize("traces_kernels", [False, True])
def test_dispatches_with_counters_count_once(write, traces_kernels):
    path = write(training(collects_counters=True, traces_kernels=traces_kernels))
    assert row(report(path)["kernels"], name=SCALE_NAME)["calls"] == 2
    assert "one at a time" in kernspan("report", path).stdout


def test_work_that_hsa_launched_belongs_to_the_hip_call_around_it(write):
    process = Process()
    process.call("hipMemcpy", 100, 900)
    process.copy(process.call("hsa_amd_memory_async_copy_on_engine", 200, 300), 400, 800, CPU, GPU0, 64)
    tables = report(write(process))
    assert ([entry["name"] for entry in tables["api"]], health(tables)) == (["hipMemcpy"], {})


def test_without_hip_calls_a_kernel_belongs_to_the_range_that_it_names(write):
    process = Process()
    process.kernel(process.range("first", 100, 200, "roctxRangePushA"), 310, 350)
    process.kernel(process.range("second", 300, 400, "roctxProcessRangeA"), 410, 417)
    assert {entry["name"]: entry["device_ns"] for entry in report(write(process))["ranges"]} == {
        "first": 40,
        "second": 7,
    }


def test_a_pause_begins_when_the_work_before_it_ends(write):
    process = Process()
    process.kernel(process.call("hipLaunchKernel", 0, 100), 200, 1200)
    process.call("roctxProfilerPause", 300, 310)
    process.call("roctxProfilerResume", 899_990, 900_000)
    process.kernel(process.call("hipLaunchKernel", 900_000, 900_100), 900_200, 901_200)
    device = row(report(write(process))["utilization"])
    assert (device["busy_ns"], device["idle_ns"]) == (2000, 200)


def test_pytorchs_ranges_are_operators(write):
    process = Process()
    process.range("aten::mm, seq = 4, op_id = 7, sizes = [[2, 3]]", 100, 900)
    process.kernel(process.call("hipLaunchKernel", 200, 300), 400, 450)
    assert row(report(write(process))["operators"], name="aten::mm")["device_ns"] == 50


def test_the_json_has_the_errors_of_calls(tmp_path):
    process = Process()
    process.call("hipMalloc", 0, 10, result=2)
    process.call("hipEventQuery", 20, 30, result=600)
    process.call("hipFree", 40, 50, result=0x7FFF << 32)
    api = report(write_json(tmp_path / "a.json", process))["api"]
    assert {entry["name"] for entry in api if entry["errors"]} == {"hipMalloc"}
    assert report(tmp_path / "a.json")["errors"] == [
        {"name": "hipMalloc", "error": "error 2", "source": None, "calls": 1}
    ]


def test_the_shown_name_is_used_if_the_symbol_cannot_be_demangled(write):
    process = Process(symbols=[("_Z?.kd", "gemm<bf16>()"), ("Cijk_Ailk.kd", "Cijk_Ailk.kd")])
    for kernel in 1, 2, 3:
        process.kernel(0, kernel * 100, kernel * 101, kernel)
    names = [entry["name"] for entry in report(write(process))["kernels"]]
    assert names == ["(unnamed)", "Cijk_Ailk", "gemm<bf16>()"]


def idle_launcher():
    process = Process(pid=99)
    process.call("__hipRegisterFatBinary", 0, 10)
    process.allocate(20, 0xA0, 4096, CPU)
    return process


def test_processes_in_a_file_are_ranks_with_their_own_numbers(write):
    other = Process(pid=101, symbols=[("other.kd", "other")] * 2)
    other.kernel(other.call("hipLaunchKernel", 0, 10), 20, 27, FILL)
    kernels = report(write(idle_launcher(), training(), other), "--by", "rank")["kernels"]
    assert [(entry["name"], entry["total_ns"]) for entry in rows(kernels, rank=1)] == [("other", 7)]
    assert len(rows(kernels, rank=0)) == 3


def test_a_helper_joins_the_only_process_with_device_work(write):
    helper = Process(pid=101)
    helper.range("decode", 0, 500)
    tables = report(write(helper, training()), "--by", "rank")
    assert row(tables["ranges"], name="decode")["rank"] == row(tables["kernels"], name=SCALE_NAME)["rank"]


def test_the_environment_gives_the_rank_and_nothing_else(tmp_path):
    environment = {"HF_TOKEN": "hush", "SLURM_PROCID": "0", "RANK": "3", "WORLD_SIZE": "4"}
    path = write_database(tmp_path / "1_results.db", training(environment=environment))
    assert {entry["rank"] for entry in report(path, "--by", "rank")["kernels"]} == {3}
    kernspan("summarize", path, "-o", tmp_path / "summary")
    kernspan("report", path, "--format", "html", "-o", tmp_path / "page.html")
    outputs = [json.dumps(exported(path)), json.dumps(report(path)), json.dumps(report(tmp_path / "summary"))]
    outputs += [(tmp_path / name).read_text("latin-1") for name in ("summary", "page.html")]
    assert not any("hush" in text or "HF_TOKEN" in text for text in outputs)


def test_a_batch_script_does_not_make_every_process_rank_0(tmp_path):
    for pid in 100, 101:
        process = training(pid=pid, environment={"SLURM_PROCID": "0", "SLURM_NTASKS": "1"})
        write_database(tmp_path / f"{pid}_results.db", process)
    assert {entry["rank"] for entry in report(tmp_path, "--by", "rank")["kernels"]} == {0, 1}


OTHER_OUTPUTS = {
    "100_kernel_trace.csv": b'"Kind","Agent_Id","Queue_Id"\n"KERNEL_DISPATCH",4,1\n',
    "100_hip_api_trace.csv": b'"Guid","Domain","Function"\n',
    "100_results.pftrace": b"\n\x04\x50\x01\x68\x01",
    "100_results.otf2": b"\x03\x42OTF2\0",
}


@pytest.mark.parametrize("name", OTHER_OUTPUTS)
def test_another_output_says_what_to_use(tmp_path, name):
    (tmp_path / name).write_bytes(OTHER_OUTPUTS[name])
    assert "--output-format rocpd" in refusal(tmp_path / name)


def test_a_folder_counts_each_working_process_once(tmp_path):
    folder = tmp_path / "node1"
    folder.mkdir()
    for process in (
        idle_launcher(),
        *(training(pid=101 - rank, environment={"RANK": f"{rank}"}) for rank in (0, 1)),
    ):
        write_json(folder / f"{process.pid}_results.json", process)
        write_database(folder / f"{process.pid}_results.db", process)
        config = {"rocprofiler-sdk-tool": [{"metadata": {"pid": process.pid, "environment": {"A": "b"}}}]}
        (folder / f"{process.pid}_config.json").write_text(json.dumps(config))
    for name, content in OTHER_OUTPUTS.items():
        (folder / name).write_bytes(content)
    tables = report(tmp_path, "--by", "rank")
    assert [(entry["rank"], entry["calls"]) for entry in rows(tables["kernels"], name=SCALE_NAME)] == [
        (0, 2),
        (1, 2),
    ]
    assert tables["health"] == []
    assert "has no events" in refusal(folder / "99_config.json")


def reverse_members(value):
    if isinstance(value, dict):
        return {key: reverse_members(member) for key, member in reversed(value.items())}
    return list(map(reverse_members, value)) if isinstance(value, list) else value


def test_the_order_of_members_and_the_spacing_do_not_matter(tmp_path):
    wanted = report(write_json(tmp_path / "a.json", training()))
    (tmp_path / "b.json").write_text(json.dumps(reverse_members(document(training())), indent=2), "utf-16")
    assert report(tmp_path / "b.json") == wanted


def test_a_file_of_many_chunks_plain_compressed_and_piped(write, tmp_path):
    path = write(many_launches(5000))
    packed = tmp_path / "packed.gz"
    packed.write_bytes(gzip.compress(path.read_bytes(), 1))
    tables = report(path, views="kernels,api,health")
    assert (row(tables["kernels"])["total_ns"], row(tables["api"])["total_ns"]) == (3_500_000, 10_000_000)
    assert tables["health"] == []
    assert report(packed, views="kernels,api,health") == tables
    with path.open("rb") as source:
        assert "5,000" in kernspan("report", "-", stdin=source).stdout.replace("5000", "5,000")


def test_a_cut_json_gives_its_complete_records(tmp_path):
    path = write_json(tmp_path / "a.json", many_launches(10))
    text = path.read_text()
    path.write_text(text[: text.index('"dispatch_id":8')])
    tables = report(path)
    assert (row(tables["kernels"])["calls"], health(tables)["truncated_files"]) == (7, 1)
    path.write_text(text[: text.index('"dispatch_id":1')])
    assert "a.json: it is cut short before any event" in refusal(path)


def test_a_cut_database_gives_its_complete_pages(tmp_path):
    path = write_database(tmp_path / "1_results.db", many_launches(2000))
    whole = path.read_bytes()
    path.write_bytes(whole[:-20_000])
    tables = report(path)
    assert 1000 < row(tables["kernels"])["calls"] < 2000
    assert health(tables)["truncated_files"] == 1
    for length in 50, 5000, 20_000:
        path.write_bytes(whole[:length])
        assert "cut short" in refusal(path)


def test_damaged_json_is_refused_with_its_place(tmp_path):
    path = write_json(tmp_path / "a.json", many_launches(2000))
    text = path.read_text().replace('"dispatch_id":1500,', '"dispatch_id"?1500,')
    path.write_text(text)
    place = int(refusal(path).split("a.json: byte ")[1].partition(":")[0])
    assert place == text.index('"dispatch_id"?')


def test_a_record_without_usable_times_is_counted(write):
    process = training()
    process.call("hipFree", 500, 400)
    process.kernel(3, 900, 800)
    found = health(report(write(process)))
    assert (found["skipped_events"], found["untimed_events"]) == (1, 1)


@pytest.mark.parametrize("limit", ["events=20", "string-bytes=200", "unpacked-bytes=5000"])
def test_limits(write, limit):
    path = write(training(symbols=[("k" * 300, "k")]))
    assert f"--limit {limit.partition('=')[0]}=N" in refusal(path, "--limit", limit)


def test_the_limit_on_nesting(tmp_path):
    path = write_json(tmp_path / "a.json", training())
    path.write_text(path.read_text().replace('"args":[]', '"args":' + "[" * 2000 + "]" * 2000))
    assert "--limit nesting=N" in refusal(path)


def test_the_database_is_not_written_and_its_sql_is_not_run(tmp_path):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT max(i) AS id FROM n"
    path = change(
        write_database(tmp_path / "1_results.db", training()),
        "DROP VIEW rocpd_pmc_event",
        "DROP TABLE rocpd_pmc_event@",
        f"CREATE VIEW rocpd_pmc_event@ AS {endless}",
        "DROP VIEW rocpd_info_process",
        f"CREATE VIEW rocpd_info_process AS {endless}",
        "ALTER TABLE rocpd_info_process@ DROP COLUMN command",
        "ALTER TABLE rocpd_info_process@ ADD COLUMN command AS ('computed')",
    )
    before = path.read_bytes()
    assert not row(report(path)["run"])["command"]
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


def test_the_suffix_of_a_table_is_only_a_name(tmp_path):
    path = write_database(tmp_path / "1_results.db", training(), guid='"] ; SELECT `')
    assert len(report(path)["kernels"]) == 3


def test_events_need_not_be_numbered_from_1(tmp_path):
    path = write_database(tmp_path / "1_results.db", training())
    wanted = report(path)
    tables = "region", "kernel_dispatch", "memory_copy"
    updates = [f"UPDATE rocpd_{table}@ SET event_id = 1000 - 7 * event_id" for table in tables]
    assert report(change(path, "UPDATE rocpd_event@ SET id = 1000 - 7 * id", *updates)) == wanted


@pytest.mark.parametrize(
    ("statements", "words"),
    [
        (["CREATE TABLE results (loss)"], "lacks rocprofv3's table"),
        (["CREATE TABLE rocpd_op (id)"], "rocmProfileData"),
        (
            ["CREATE TABLE rocpd_info_process@ (id)", "CREATE TABLE rocpd_region@ (start_id, end_id)"],
            "has no column start",
        ),
    ],
)
def test_a_foreign_database_is_refused(tmp_path, statements, words):
    assert words in refusal(change(tmp_path / "1_results.db", *statements))


def test_pauses_before_the_first_event_and_after_the_last_are_in_no_figure(write, tmp_path):
    process = Process()
    for start, end in ((0, 500_000), (600_000, 900_000)):
        process.call("roctxProfilerPause", start, start + 10)
        process.call("roctxProfilerResume", end - 10, end)
    process.kernel(process.call("hipLaunchKernel", 500_100, 500_200), 500_300, 501_300)
    path = write(process)
    assert row(report(path)["run"])["span_ns"] == 1200
    kernspan("export", path, "--to", "sqlite", "-o", tmp_path / "export.sqlite")
    with closing(sqlite3.connect(tmp_path / "export.sqlite")) as database:
        assert database.execute("SELECT * FROM pauses").fetchall() == []
