"""The help, the man page and completion list the options that the verbs really accept."""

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


def usage_status(verb):
    return 125 if verb == "record" else 2


def accepted_options(verb):
    """Tries each option that any table defines on the verb's parser."""
    sources = "".join(path.read_text() for path in (ROOT / "analyzer/cmd").glob("*.c"))
    defined = set(re.findall(r'\{\s*"(--[\w-]+)"', sources))
    assert "--baseline" in defined

    def is_accepted(option):
        # The last word is always refused, so the verb never runs.
        message = run(KERNSPAN, verb, f"{option}=1", "--no-such-option", status=usage_status(verb)).stderr
        return f"unknown option {option}=" not in message

    return set(filter(is_accepted, defined))


@pytest.mark.parametrize("verb", VERBS)
def test_every_option_is_in_the_help_the_man_page_and_completion(verb):
    in_help = re.findall(r"^  (?:-\w, )?(--[\w-]+)", kernspan(verb, "--help").stdout, re.MULTILINE)
    section = kernspan("--man").stdout.split(f".SH KERNSPAN {verb.upper()}\n")[1].split(".SH ")[0]
    terms = re.findall(r"^\.TP\n(.*)", section.replace("\\-", "-"), re.MULTILINE)
    in_man_page = re.findall(r"--[\w-]+", " ".join(terms))
    # Export's --to is accepted by other verbs too, but only as an abbreviation of --top.
    abbreviations = {option[:length] for option in in_help for length in range(len(option))} - set(in_help)
    accepted = accepted_options(verb) - abbreviations
    assert sorted(in_help) == sorted(in_man_page) == sorted(accepted)
    assert sorted(complete(verb, "-")) == sorted({"--help", *accepted})


@pytest.mark.parametrize(
    ("verb", "flag"),
    [
        ("record", "--device-timing"),
        ("record", "--stacks"),
        ("report", "--format"),
        ("report", "--unit"),
        ("report", "--by"),
        ("report", "--view"),
        ("diff", "--format"),
        ("gate", "--format"),
        ("export", "--to"),
    ],
)
def test_the_help_completion_and_the_error_list_the_same_choices(verb, flag):
    refusal = kernspan(verb, flag, "wrong", "--", "true", status=usage_status(verb)).stderr
    listed = re.split(r", | or ", re.search(r" takes (.*), not 'wrong'", refusal)[1])
    assert complete(verb, flag, "") == listed
    assert set(listed) <= set(re.findall(r"[\w-]+", kernspan(verb, "--help").stdout))


def test_the_sort_keys_offered_are_those_that_report_accepts():
    refusal = kernspan("report", "trace.json", "--sort", "wrong", status=2).stderr
    assert complete("report", "--sort", "") == re.findall(r"\b[cg]pu-\w+", refusal)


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
        ("report --view al", ["alive_at_peak", "all"]),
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
# Each key is typed and followed by a tab. Its value is the completed line.
TYPED = {
    "rep": "report",
    "report --form": "report --format",
    "report --format mar": "report --format markdown",
    "report --format=mar": "report --format=markdown",
    "report --view steps,overv": "report --view steps,overview",
    "report a-tr": "report a-trace.json",
    "report --output=a-tr": "report --output=a-trace.json",
    "gate --keep a-": "gate --keep a-folder",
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
    (tmp_path / "a-folder").mkdir()
    environment = {"PATH": PATH, "HOME": str(tmp_path), "TERM": "xterm"}
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    with subprocess.Popen(
        ["setsid", "--ctty", *command], cwd=tmp_path, env=environment, **streams
    ) as process:
        try:
            # Control-A and control-E move to the line's start and end, to echo it to a file.
            for line in [setup, *(f"kernspan {typed}\t\x01echo \x05 >>lines" for typed in TYPED)]:
                os.write(ours, f"{line}; printf %s%s do ne\n".encode())
                read_until(ours, b"done")
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
    # The shells differ in whether they keep the slash after a folder.
    completed = [line.removesuffix("/") for line in (tmp_path / "lines").read_text().splitlines()]
    assert completed == [f"kernspan {line}" for line in TYPED.values()]
