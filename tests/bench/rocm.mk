# The time and memory needed to report rocprofv3's JSON and its database, compared with simdjson and SQLite.

$(BUILD)/tests/bench/rocm_floor: tests/bench/rocm_floor.cpp
	@mkdir -p $(@D)
	$(CXX) -std=c++17 -O2 -Wall -Werror $< -lsimdjson -lsqlite3 -o $@

.PHONY: bench-rocm
bench-rocm: analyzer $(BUILD)/tests/bench/rocm_floor
	PYTHONPATH=tests python3 tests/bench/rocm_speed.py $(BUILD)

bench: bench-rocm
