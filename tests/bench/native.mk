# How fast our own format is reported, and in how much memory.

NATIVE_TRACE := $(BUILD)/tests/bench/native_trace

$(NATIVE_TRACE): $(call objects_of,tests/bench/native_trace.c)
	@mkdir -p $(@D)
	$(LINK) $^ -o $@
