"""The findings agree with the tables `idle` and `utilization`."""

import json
import random

import pytest
from harness import ROOT, kernspan, real_traces, report, row, rows
from timeline import US, Timeline
from why.sums import assert_sums_hold, totals
from why.test_graph import LOADER

# The causes of idle time that each kind may claim. Copies and collectives also save their own time.
CAUSES = {
    "dataloader": ["dataloader"],
    "host_code": ["host"],
    "synchronization": ["synchronization"],
    "launch_bound": ["host", "launch"],
    "warm_up": ["host", "launch"],
    "allocation": ["host", "synchronization"],
    "memory_growth": ["host", "synchronization"],
    "unseen_work": ["stream_wait"],
    "pageable_copy": ["launch", "synchronization"],
    "tiny_copies": ["host", "launch", "synchronization"],
    "tiny_collectives": ["host", "launch", "synchronization"],
}
OWN_WORK = {"pageable_copy", "tiny_copies", "tiny_collectives"}
VIEWS = "findings,idle,utilization"


def inputs(folder):
    """The paths that the folder's expected.json names, and does not expect to be refused."""
    cases = json.loads((folder / "expected.json").read_text())
    return [folder / name for name, case in cases.items() if not case.get("refused")]


CASES = [*inputs(ROOT / "tests/cases"), *inputs(ROOT / "tests/cases/field")]


def most_to_claim(tables, finding, device):
    idle = rows(tables["idle"], rank=device["rank"], device=device["device"])
    blamed_ns = sum(each["idle_ns"] for each in idle if each["cause"] in CAUSES[finding["kind"]])
    edges_ns = max((device["steps_ns"] or 0) - device["span_ns"], 0)
    return blamed_ns + edges_ns + device["busy_ns"] * (finding["kind"] in OWN_WORK)


@pytest.mark.parametrize("path", [*(pytest.param(path, id=path.name) for path in CASES), *real_traces()])
def test_no_finding_claims_more_than_its_cause_has(path):
    tables = report(path, views=VIEWS)
    if any(device["steps_ns"] for device in tables["utilization"]):
        # Without the work outside the steps, the span lies within the steps.
        tables = report(path, "--steps", "0:", views=VIEWS)
    for finding in tables["findings"]:
        devices = rows(tables["utilization"], rank=finding["rank"])
        if finding["kind"] in CAUSES and devices:
            assert finding["saving_ns"] <= max(most_to_claim(tables, finding, each) for each in devices)


class Program:
    """Runs a host thread and one stream in causal order, and notes what the host does at each time."""

    def __init__(self):
        self.trace, self.now, self.busy_until = Timeline(), 1000, 0
        self.first_work, self.parts = None, []

    def spend(self, cause, length):
        self.parts.append((cause, self.now, self.now + length))
        self.now += length

    def load(self, length):
        self.trace.range(LOADER, self.now, self.now + length)
        self.spend("dataloader", length)

    def compute(self, length, name="prepare"):
        self.trace.operator(name, self.now, self.now + length)
        self.spend("host", length)

    def launch(self, length, count=1, every=5):
        for _ in range(count):
            start = max(self.now + 5, self.busy_until)
            self.trace.kernel("work", self.now, start, start + length)
            self.first_work, self.busy_until = self.first_work or start, start + length
            self.spend("host", every)

    def wait(self):
        end = max(self.now, self.busy_until) + 2
        self.trace.call("cudaStreamSynchronize", self.now, end)
        self.spend("synchronization", end - self.now)

    def run(self, body, steps=4):
        for step in range(steps):
            start = self.now
            body(self)
            self.trace.step(step, start, self.now)
        return self

    def edges_us(self, causes):
        """The host's time for these causes before the first work and after the last."""
        edges = [(0, self.first_work), (self.busy_until, self.now)]
        parts = [(start, end) for cause, start, end in self.parts if cause in causes]
        return sum(
            max(min(end, until) - max(start, since), 0) for start, end in parts for since, until in edges
        )


def random_program(seed):
    generator = random.Random(seed)
    actions = [
        lambda program, length: program.load(length),
        lambda program, length: program.compute(length),
        lambda program, length: program.launch(length),
        lambda program, length: program.launch(length // 200, count=30, every=40),
        lambda program, _: program.wait(),
    ]
    plan = [(action, generator.randrange(200, 9000)) for action in generator.choices(actions, k=6)]
    plan.insert(generator.randrange(7), (actions[2], 1000))

    def body(program):
        for action, length in plan:
            action(program, round(length * generator.uniform(0.5, 2)))

    return Program().run(body, steps=generator.randrange(1, 7))


def test_random_programs_claim_only_their_causes_part(tmp_path):
    kinds = set()
    for seed in range(100):
        program = random_program(seed)
        tables = report(program.trace.write(tmp_path / "trace.json"), "--what-if", "*=1")
        assert_sums_hold(tables)
        idle = totals(tables["idle"], "idle_ns", "cause")
        for finding in tables["findings"]:
            kinds.add(finding["kind"])
            if causes := CAUSES.get(finding["kind"]):
                most_ns = sum(idle[cause,] for cause in causes) + program.edges_us(causes) * US
                assert finding["saving_ns"] <= most_ns, f"{finding['kind']} with seed {seed}"
    assert kinds >= {"dataloader", "host_code", "synchronization", "launch_bound"}


def findings_of(tmp_path, body):
    return report(Program().run(body).trace.write(tmp_path / "trace.json"), views="findings")["findings"]


def test_the_cause_that_idle_blames_comes_first(tmp_path):
    """The launches take longer than the loader, but the GPU is busy for nine tenths of their time."""

    def body(program):
        program.load(8000)
        program.launch(90, count=100, every=100)
        program.wait()

    first, second = findings_of(tmp_path, body)
    assert (first["kind"], first["saving_per_step_ns"]) == ("dataloader", 8000 * US)
    assert (second["kind"], second["saving_per_step_ns"]) == (
        "launch_bound",
        pytest.approx(1000 * US, rel=0.01),
    )
    assert second["evidence"].endswith("This problem causes 999 us per step of that.")


def test_launches_do_not_claim_the_idle_time_of_one_slow_function(tmp_path):
    def body(program):
        program.compute(8000, "tokenize")
        program.launch(99, count=100, every=100)
        program.wait()

    assert "tokenize" in row(findings_of(tmp_path, body))["evidence"]


def test_a_wait_is_blamed_for_later_gaps_up_to_its_length(tmp_path):
    """The host blocks for 3002 us. It then launches a kernel of 5 us every 100 us."""

    def body(program):
        program.launch(3000)
        program.wait()
        program.launch(5, count=50, every=100)

    trace = Program().run(body, steps=1).trace.write(tmp_path / "trace.json")
    tables = report(trace, "--what-if", "cudaStreamSynchronize=0", views=VIEWS)
    assert row(tables["idle"], cause="synchronization")["idle_ns"] == (2 + 3002) * US
    assert row(tables["idle"], cause="host")["idle_ns"] == (49 * 90 - 3002) * US
    assert [finding["kind"] for finding in tables["findings"]] == ["synchronization", "launch_bound"]
    saving_ns = tables["findings"][0]["saving_ns"]
    assert saving_ns == pytest.approx(row(tables["what_if"])["saving_ns"], rel=0.01)


@pytest.mark.parametrize("skew", [-4, 0, 8, 19])
def test_a_wait_is_blamed_although_the_devices_clock_differs_a_little(tmp_path, skew):
    """With a skew above 2 us, the wait seems to return before the kernel ends."""
    trace = Timeline()
    trace.step(0, 0, 6100)
    trace.kernel("first", 0, 5 + skew, 3000 + skew)
    trace.call("cudaDeviceSynchronize", 10, 3002)
    trace.operator("prepare", 3010, 5000)
    trace.kernel("second", 5000, 5005 + skew, 6000 + skew)
    tables = report(trace.write(tmp_path / "trace.json"), views=VIEWS)
    assert row(tables["findings"])["kind"] == "synchronization"
    assert row(tables["idle"], cause="synchronization")["idle_ns"] == (2000 - skew) * US


def test_a_gap_before_work_with_no_launch_is_not_blamed_on_the_host(tmp_path):
    trace = Timeline()
    trace.operator("train", 0, 100_000)
    for start in range(0, 100_000, 10_000):
        trace.device("kernel", "gemm", start, start + 1000)
    tables = report(trace.write(tmp_path / "trace.json"), views=VIEWS)
    assert tables["findings"] == []
    assert row(tables["idle"], cause="unknown")["idle_ns"] == 9 * 9000 * US


@pytest.fixture
def late_kernels(tmp_path):
    """Two steps last 10 ms each. Their kernels take 4 ms and 2 ms, and run back to back."""
    trace = Timeline()
    for step, (start, end) in enumerate([(6000, 10_000), (10_000, 12_000)]):
        trace.step(step, 10_000 * step, 10_000 * (step + 1))
        trace.kernel("gemm", start, start, end, stream=step)
    return trace.write(tmp_path / "trace.json")


@pytest.mark.parametrize(
    ("options", "shares"),
    [
        ([], [0.3]),
        (["--by", "step"], [0.4, 0.2]),
        (["--steps", "1:1"], [0.2]),
        (["--by", "stream"], [0.2, 0.1]),
    ],
)
def test_utilization_gives_the_busy_share_of_the_steps(late_kernels, options, shares):
    devices = report(late_kernels, *options, views="utilization")["utilization"]
    assert [device["busy_share"] for device in devices] == [1] * len(shares)
    assert [device["step_busy_share"] for device in devices] == pytest.approx(shares)


def test_the_report_of_a_summary_shows_both_shares(late_kernels, tmp_path):
    kernspan("summarize", late_kernels, "-o", tmp_path / "run.summary")
    text = " ".join(kernspan("report", tmp_path / "run.summary").stdout.split())
    assert "The GPU is busy for 30% of the time in steps." in text
    table = kernspan("report", tmp_path / "run.summary", "--view", "utilization").stdout
    assert "100.0% 30.0%" in " ".join(table.split())
    assert "(70% of the time)" in text


def test_a_step_whose_host_runs_ahead_lasts_until_its_work_is_done(tmp_path):
    trace = Program().run(lambda program: program.launch(995)).trace.write(tmp_path / "trace.json")
    steps = report(trace, "--by", "step", views="utilization")["utilization"]
    assert [step["step_busy_share"] for step in steps] == pytest.approx([0.995, 1, 1, 1])


def test_without_steps_their_busy_share_is_not_known(tmp_path):
    trace = Timeline()
    trace.kernel("gemm", 0, 5, 100)
    for path in trace.write(tmp_path / "trace.json"), ROOT / "tests/fixtures/summary-1/ranks.summary":
        assert {device["step_busy_share"] for device in report(path)["utilization"]} == {None}


def test_a_rank_with_two_candidates_of_a_kind_counts_once(tmp_path):
    for name, rank, loading_us in ("a", 0, 5000), ("b", 0, 6000), ("c", 1, 0):
        program = Program().run(
            lambda program, us=loading_us: (program.load(us), program.launch(900), program.wait())
        )
        program.trace.rank = rank
        kernspan(
            "summarize", program.trace.write(tmp_path / "trace.json"), "-o", tmp_path / f"{name}.summary"
        )
    findings = report(*sorted(tmp_path.glob("*.summary")), views="findings")["findings"]
    assert row(findings, kind="dataloader")["evidence"].startswith("On rank 0: ")


def test_the_launches_of_the_warm_up_count_in_the_saving(tmp_path):
    """Each kernel leaves the GPU idle for 90 us. The loader makes the first step a warm-up."""

    def body(program):
        if program.first_work is None:
            program.load(100_000)
        program.compute(1000, "tokenize")
        program.launch(10, count=100, every=100)

    finding = row(findings_of(tmp_path, body), kind="launch_bound")
    assert finding["saving_per_step_ns"] == pytest.approx(100 * 90 * US, rel=0.02)
