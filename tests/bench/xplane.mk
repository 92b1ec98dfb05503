# The time needed to report XLA's xplane.pb, compared with JAX's own reader. `scripts/setup --test` installs JAX.

.PHONY: bench-xplane
bench-xplane: analyzer
	JAX_PLATFORMS=cpu PYTHONPATH=tests $(VENV)/bin/python tests/bench/xplane_speed.py $(BUILD)

bench: bench-xplane
