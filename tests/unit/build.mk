# All unit tests are in one Check program. Each file in this folder registers its suite through suites.h.

$(BUILD)/obj/tests/unit/%.o $(BUILD)/tidy/tests/unit/%: PART_FLAGS = -Ianalyzer $(CUDA_INCLUDES)

.PHONY: unit-tests
unit-tests: $(BUILD)/tests/unit

$(BUILD)/tests/unit: $(call objects_of,$(wildcard tests/unit/*.c)) $(ANALYZER_ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) $^ $(ANALYZER_LIBS) $(if $(FOR_OTHER_ARCH),-lcheck_pic -lsubunit,$(shell pkg-config --libs check)) -o $@
