# The targets that lint and format the sources, and run the tests.

SOURCE_FOLDERS := $(wildcard analyzer examples include packaging preload scripts tests .ci)
sources_named = $(sort $(foreach pattern,$(1),$(shell find $(SOURCE_FOLDERS) -type f -name '$(pattern)')))
FORMATTED_SOURCES = $(call sources_named,*.c *.h *.cu *.cuh *.cpp *.def)
SHELL_SCRIPTS = $(shell grep -rlIE '^\#!.*\b(ba)?sh$$' $(SOURCE_FOLDERS))
# Tests need no type annotations; all other Python has them.
TYPED_PYTHON = $(filter-out tests/%,$(call sources_named,*.py))

.PHONY: lint-format lint-tidy lint-python lint-shell lint-page
lint: lint-format lint-tidy lint-python lint-shell lint-page

lint-format:
	@clang-format --dry-run --Werror $(FORMATTED_SOURCES)

lint-tidy: $(patsubst %,$(BUILD)/tidy/%.ok,$(call sources_named,*.c))

# How many paths the static analyzer follows in a function. Its own default, 225000, takes ten times as long.
TIDY_NODES ?= 20000

$(BUILD)/tidy/%.c.ok: %.c .clang-tidy
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(TIDY_TARGET) $(LANGUAGE) $(PART_FLAGS) -Xclang -analyzer-config -Xclang max-nodes=$(TIDY_NODES) \
	    >$@.log 2>&1 || { cat $@.log; exit 1; }
	@$(CC) $(LANGUAGE) $(PART_FLAGS) -MM -MP -MT $@ -MF $@.d $<
	@touch $@

lint-python:
	$(VENV)/bin/ruff check --quiet .
	$(VENV)/bin/ruff format --quiet --check .
	$(if $(TYPED_PYTHON),$(VENV)/bin/mypy $(TYPED_PYTHON))

lint-shell:
	$(if $(SHELL_SCRIPTS),shellcheck --external-sources $(SHELL_SCRIPTS))

DENO = cd analyzer/page && DENO_NO_UPDATE_CHECK=1 DENO_DIR=$(abspath $(BUILD))/cache/deno $(abspath $(VENV))/bin/deno
lint-page:
	$(DENO) lint --quiet
	$(DENO) fmt --quiet --check

format:
	@clang-format -i $(FORMATTED_SOURCES)
	$(DENO) fmt --quiet
	$(VENV)/bin/ruff format --quiet .

# The unit tests, and the command that most end-to-end tests run, are built under ASan and UBSan.
SANITIZED := $(BUILD)/sanitized
# The tests start that command thousands of times, and these flags take a quarter off a short run.
QUICK_START := -no-pie $(if $(findstring clang,$(CC)),,-static-libasan -static-libubsan)
.PHONY: sanitized
sanitized:
	$(MAKE) BUILD=$(SANITIZED) SANITIZE=address,undefined CFLAGS='-O1 -g1' LDFLAGS='$(QUICK_START)' \
	    analyzer unit-tests

# Some tests run make themselves, and must not inherit this one's jobs.
PYTEST = MAKEFLAGS=--no-print-directory $(VENV)/bin/pytest --quiet --numprocesses auto --dist worksteal

.PHONY: test-c test-unit
test-c: test-unit
test-unit: sanitized
	$(SANITIZED)/tests/unit

.PHONY: test-end-to-end
test-end-to-end: all simulator test-programs sanitized
	$(PYTEST)

# Many end-to-end tests run in real time, so nothing else runs beside them.
test: test-c
	$(MAKE) test-end-to-end

# CI has half an hour, so it leaves out the slow variants of some tests. This runs those too.
.PHONY: test-full
test-full:
	FULL_RUN=1 $(MAKE) test

.PHONY: test-quick
test-quick: all simulator test-programs test-unit
	$(PYTEST) $(addprefix tests/,layers simulated native why report)
