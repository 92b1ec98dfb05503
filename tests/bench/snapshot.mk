# The time and memory needed to report a memory snapshot of PyTorch, compared with pickle.load().

.PHONY: bench-snapshot
bench-snapshot: analyzer simulator
	python3 tests/bench/snapshot_speed.py $(BUILD) $(VENV)/bin/python

bench: bench-snapshot
