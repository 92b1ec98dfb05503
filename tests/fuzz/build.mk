# libFuzzer targets, one for each fuzz_NAME.c, built with clang under ASan and UBSan.
#   make fuzz                         a short, repeatable run of each; part of `make test`
#   make fuzz FUZZ_SECONDS=1200       a long run, which keeps its corpus for the next one
#   make fuzz-json FUZZ_SECONDS=60    one target
# An input that fails is left in build/fuzz/findings; pass it to build/fuzz/tests/fuzz_NAME to reproduce the failure.

FUZZ_BUILD := $(BUILD)/fuzz
FUZZ_NAMES := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_RUNS ?= 4000
# The entropic schedule pays off only in a long run. It would take half of the time of a short one.
FUZZ_LENGTH := $(if $(FUZZ_SECONDS),-max_total_time=$(FUZZ_SECONDS),-seed=1 -runs=$(FUZZ_RUNS) -entropic=0)
fuzz_corpus = $(FUZZ_BUILD)/$(if $(FUZZ_SECONDS),corpus,short)/$(1)

$(BUILD)/obj/tests/fuzz/%.o $(BUILD)/tidy/tests/fuzz/%: PART_FLAGS = -Ianalyzer

$(FUZZ_NAMES:%=$(BUILD)/tests/fuzz_%): $(BUILD)/tests/%: $(BUILD)/obj/tests/fuzz/%.o $(ANALYZER_ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) -fsanitize=fuzzer $^ $(ANALYZER_LIBS) -o $@

.PHONY: fuzzers $(FUZZ_NAMES:%=fuzz-%)
fuzzers:
	$(MAKE) BUILD=$(FUZZ_BUILD) CC=clang SANITIZE=address,undefined,fuzzer-no-link CFLAGS='-O1 -g1' \
	    $(FUZZ_NAMES:%=$(FUZZ_BUILD)/tests/fuzz_%)

# A file from `zstd --long=31` allocates 2 GiB, but touches it only as data arrives. So the limit on one allocation
# is raised, and the limit on resident memory is not.
$(FUZZ_NAMES:%=fuzz-%): fuzz-%: fuzzers
	@rm -rf $(FUZZ_BUILD)/short/$*
	@mkdir -p $(call fuzz_corpus,$*) $(FUZZ_BUILD)/findings
	@KERNSPAN_THREADS=1 $(FUZZ_BUILD)/tests/fuzz_$* $(FUZZ_LENGTH) -max_len=32768 -timeout=60 -verbosity=0 \
	    -malloc_limit_mb=2100 -print_final_stats=1 -artifact_prefix=$(FUZZ_BUILD)/findings/$*- $(addprefix -dict=,$(wildcard tests/fuzz/$*.dict)) \
	    $(call fuzz_corpus,$*) $(shell sed -n 's/^ \* Seeds: //p' tests/fuzz/fuzz_$*.c) \
	    </dev/null >$(FUZZ_BUILD)/$*.log 2>&1 || { tail -n 80 $(FUZZ_BUILD)/$*.log; exit 1; }
	@echo "fuzz $*: no finding in $$(sed -n 's/^stat::number_of_executed_units: *//p' $(FUZZ_BUILD)/$*.log) inputs"

fuzz: $(FUZZ_NAMES:%=fuzz-%)
test-c: fuzz
