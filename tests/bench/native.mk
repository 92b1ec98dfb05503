# The time and memory needed to report a trace in kernspan's own format.

NATIVE_TRACE := $(BUILD)/tests/bench/native_trace

$(call objects_of,tests/bench/native_trace.c) $(BUILD)/tidy/tests/bench/native_trace.c.ok: PART_FLAGS = -Ianalyzer

$(NATIVE_TRACE): $(call objects_of,tests/bench/native_trace.c) $(ANALYZER_ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) $^ -Wl,--as-needed $(ANALYZER_LIBS) -o $@

# The largest trace takes about 7 GB of disk.
NATIVE_MOST_EVENTS ?= 1000000000

.PHONY: bench-native
bench-native: analyzer $(NATIVE_TRACE) $(BUILD)/tests/bench/import_simdjson
	python3 tests/bench/native_speed.py $(BUILD) $(IMPORT_TRACE)

.PHONY: bench-long bench-processes
bench-long: analyzer $(NATIVE_TRACE) $(BUILD)/tests/bench/import_simdjson
	python3 tests/bench/long_speed.py $(BUILD) $(IMPORT_TRACE) $(NATIVE_MOST_EVENTS)

bench-processes: all simulator $(BUILD)/tests/programs/workloads
	python3 tests/bench/process_speed.py $(BUILD)

bench: bench-native bench-long bench-processes
test-programs: $(NATIVE_TRACE)
