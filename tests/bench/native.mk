# The time and memory needed to report a trace in kernspan's own format.

NATIVE_TRACE := $(BUILD)/tests/bench/native_trace

$(NATIVE_TRACE): $(call objects_of,tests/bench/native_trace.c)
	@mkdir -p $(@D)
	$(LINK) $^ -o $@

# The largest trace takes about 6 GB of disk until it is packed, and as much memory to report.
NATIVE_MOST_EVENTS ?= 100000000

.PHONY: bench-native
bench-native: analyzer $(NATIVE_TRACE) $(BUILD)/tests/bench/import_simdjson
	python3 tests/bench/native_speed.py $(BUILD) $(IMPORT_TRACE) $(NATIVE_MOST_EVENTS)

bench: bench-native
test-programs: $(NATIVE_TRACE)
