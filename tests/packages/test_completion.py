"""The manual page and completion say what the verbs really take."""

import os
import pty
import re
import select
import subprocess

import pytest
from harness import BUILD, KERNSPAN, ROOT, kernspan
from packages.running import run

VERBS = re.findall(r"^VERB\((\w+)\)", (ROOT / "analyzer/cmd/verbs.def").read_text(), re.MULTILINE)
SHARE = BUILD / "share"
PATH = f"{KERNSPAN.parent}:{os.environ['PATH']}"


def complete(*words):
    kind, *lines = kernspan("--complete", *words).stdout.splitlines()
    return [line.split("\t")[0] for line in lines] if kind == "words" else kind


@pytest.mark.parametrize("verb", VERBS)
def test_a_verbs_help_has_the_flags_that_it_reads_and_no_others(verb):
    lines = re.findall(
        r"^(?:usage:| {7}kernspan) .*|^  -\S+(?: \S+)*", kernspan(verb, "--help").stdout, re.MULTILINE
    )
    assert set(complete(verb, "-")) == {"--help", *re.findall(r"--\w[\w-]*", " ".join(lines))}


@pytest.mark.parametrize(
    ("verb", "flag"),
    [
        ("record", "--device-timing"),
        ("record", "--stacks"),
        ("report", "--format"),
        ("report", "--unit"),
        ("report", "--by"),
        ("diff", "--format"),
        ("gate", "--format"),
        ("export", "--to"),
    ],
)
def test_the_values_offered_are_those_that_a_refusal_lists(verb, flag):
    refusal = kernspan(verb, flag, "wrong", "--", "true", status=125 if verb == "record" else 2).stderr
    listed = re.search(r" takes (.*), not 'wrong'", refusal)[1]
    assert set(complete(verb, flag, "")) == set(re.split(r", | or ", listed))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("", VERBS),
        ("help rec", ["record"]),
        ("--v", ["--version"]),
        ("report ", "files"),
        ("report -o ", "files"),
        ("report --top ", []),
        ("report --step-at ", []),
        ("report --view al", ["all", "alive_at_peak"]),
        ("report --view=steps,kernels,memory_p", ["--view=steps,kernels,memory_peaks"]),
        ("report --output --format --un", ["--unit"]),
        ("report -- --", "files"),
        ("gate --baseline ", "files"),
        ("record --light ", "commands"),
        ("record -o trace -- ", "commands"),
        ("record -- python --l", "files"),
        ("record python --l", "files"),
    ],
)
def test_what_comes_next(line, expected):
    assert complete(*line.split(" ")) == expected


def test_the_manual_page_has_every_word_of_every_help():
    page = SHARE / "man/man1/kernspan.1"
    assert page.read_text() == kernspan("--man").stdout
    problems = subprocess.run(
        ["mandoc", "-Tlint", "-Wwarning", page], capture_output=True, text=True, check=False
    )
    assert [line for line in problems.stdout.splitlines() if "missing date" not in line] == []
    shown = re.sub(r".\x08", "", run("mandoc", "-Tascii", "-Owidth=1000", page).stdout)

    def words(text):
        return " ".join(text.replace(":", " ").split())

    for verb in VERBS:
        assert words(kernspan(verb, "--help").stdout.removeprefix("usage:")) in words(shown)


SHELLS = {
    "bash": (["bash", "--norc", "-i"], f"source {SHARE}/bash-completion/completions/kernspan"),
    "zsh": (["zsh", "-fi"], f"fpath=({SHARE}/zsh/site-functions $fpath); autoload compinit; compinit -uD"),
    "fish": (["fish", "--no-config", "-i"], f"source {SHARE}/fish/vendor_completions.d/kernspan.fish"),
}
# What is typed before a tab, and the words that the line then has.
TYPED = {
    "rep": "report",
    "report --form": "report --format",
    "report --format mar": "report --format markdown",
    "report --format=mar": "report --format=markdown",
    "report --view steps,overv": "report --view steps,overview",
    "report a-tr": "report a-trace.json",
    "report --output=a-tr": "report --output=a-trace.json",
    "record -- sha256s": "record -- sha256sum",
}


def read_until(terminal, marker):
    shown = b""
    while marker not in shown:
        assert select.select([terminal], [], [], 60)[0], shown
        shown += os.read(terminal, 4096)


@pytest.mark.parametrize("shell", SHELLS)
def test_a_tab_completes_in_a_real_shell(shell, tmp_path):
    command, setup = SHELLS[shell]
    (tmp_path / "a-trace.json").touch()
    environment = {"PATH": PATH, "HOME": str(tmp_path), "TERM": "xterm"}
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    with subprocess.Popen(
        ["setsid", "--ctty", *command], cwd=tmp_path, env=environment, **streams
    ) as process:
        try:
            # Control-A and control-E go to the line's ends, so that it is echoed to a file and not run.
            for line in [setup, *(f"kernspan {typed}\t\x01echo \x05 >>lines" for typed in TYPED)]:
                os.write(ours, f"{line}; printf %s%s do ne\n".encode())
                read_until(ours, b"done")
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
    assert (tmp_path / "lines").read_text().splitlines() == [f"kernspan {line}" for line in TYPED.values()]
