"""Rules for the analyzer's source that the compiler cannot check by itself."""

import re
import subprocess

import pytest
from harness import ROOT

ANALYZER = ROOT / "analyzer"

# A template header cannot compile alone, because each file that includes it defines its macros first.
TEMPLATES = {"layout_reader.h"}

# These folders must not search text. To learn what a name means, they ask the model for its kind.
TYPED_FOLDERS = ["analysis", "compare", "render"]

# text_matches() is the one matcher for a user's own patterns, and is not listed.
SEARCHES = re.compile(
    r"\b(strn?(case)?cmp|strcoll|strverscmp|str(case)?str|strr?chr(nul)?|r?index|strc?spn|strpbrk|strsep"
    r"|mem(mem|r?chr|cmp)|v?sscanf|strto(f|l?d|u?ll?|[iu]max)|ato(f|i|ll?)|fnmatch|regcomp|regexec"
    r"|text_starts_with|text_index"
    r"|name_kind_of|call_kind_of|operation_of|exit_status_parse|place_parse)\s*\("
)
# Calling it with a literal pattern is a substring search too, so that is also banned.
LITERAL_PATTERNS = re.compile(r'\btext_matches\s*\(\s*"')
COMMENTS = re.compile(r"/\*.*?\*/", re.DOTALL)


def searches_in(source):
    code = COMMENTS.sub(lambda comment: "\n" * comment[0].count("\n"), source)
    found = [*SEARCHES.finditer(code), *LITERAL_PATTERNS.finditer(code)]
    return [f"{code.count(chr(10), 0, each.start()) + 1}: {each[0]}" for each in found]


def compile_together(headers):
    source = "".join(f'#include "{header}"\n' for header in headers)
    flags = ["-std=gnu11", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Wshadow", "-Werror", "-fsyntax-only"]
    command = ["cc", *flags, f"-I{ANALYZER}", f"-I{ROOT / 'include'}", "-xc", "-"]
    return subprocess.run(command, input=source, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("reverse", [False, True])
def test_all_headers_compile_as_one_file(reverse):
    headers = [*ANALYZER.rglob("*.h"), *(ROOT / "include").glob("*.h")]
    assert len(headers) > 100
    run = compile_together(sorted((each for each in headers if each.name not in TEMPLATES), reverse=reverse))
    assert run.returncode == 0, run.stderr


def test_a_type_that_is_defined_twice_is_caught(tmp_path):
    (tmp_path / "again.h").write_text("typedef struct { int rows; } Table;\n")
    assert "conflicting types" in compile_together([ANALYZER / "table/table.h", tmp_path / "again.h"]).stderr


@pytest.mark.parametrize("folder", TYPED_FOLDERS)
def test_nothing_searches_the_text_of_a_name_a_note_or_a_column(folder):
    sources = [path for path in (ANALYZER / folder).rglob("*") if path.suffix in {".c", ".h", ".def"}]
    assert sources
    found = [f"{path.relative_to(ROOT)}:{each}" for path in sources for each in searches_in(path.read_text())]
    assert found == []


def test_a_search_is_caught_but_a_comment_and_a_users_pattern_are_not():
    source = '/* strstr(a, b)\n */ strstr(name, "_ns");\ntext_matches("*gpu*", a); text_matches(rule, a);'
    assert searches_in(source) == ["2: strstr(", '3: text_matches("']
