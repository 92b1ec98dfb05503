# The time and memory needed to report other profilers' JSON, compared with simdjson, gzip and HTA.
# IMPORT_TRACE is a gzipped PyTorch trace with steps. `scripts/setup --test` installs HTA for HTA_PYTHON.

IMPORT_TRACE ?= ../shared/traces/pytorch/memory-v100.json.gz
HTA_PYTHON ?= $(VENV)/bin/python

$(BUILD)/tests/bench/import_simdjson: tests/bench/import_simdjson.cpp
	@mkdir -p $(@D)
	$(CXX) -std=c++17 -O2 -Wall -Werror $< -lsimdjson -o $@

.PHONY: bench-import
bench-import: analyzer $(BUILD)/tests/bench/import_simdjson
	python3 tests/bench/import_speed.py $(BUILD) $(IMPORT_TRACE) $(HTA_PYTHON)

bench: bench-import
