# The time needed to read and to report XLA's xplane.pb, compared with JAX's own reader.
# `scripts/setup --test` installs JAX.

$(call objects_of,tests/bench/xplane_read.c) $(BUILD)/tidy/tests/bench/xplane_read.c.ok: PART_FLAGS = -Ianalyzer

$(BUILD)/tests/bench/xplane_read: $(call objects_of,tests/bench/xplane_read.c) $(ANALYZER_ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) $^ $(ANALYZER_LIBS) -o $@

.PHONY: bench-xplane
bench-xplane: analyzer $(BUILD)/tests/bench/xplane_read $(BUILD)/tests/bench/import_simdjson
	JAX_PLATFORMS=cpu PYTHONPATH=tests $(VENV)/bin/python tests/bench/xplane_speed.py $(BUILD)

bench: bench-xplane
