# The kernspan command. Everything but main() is in an archive, which the unit tests and fuzzers also link.

ANALYZER_SOURCES := $(filter-out analyzer/cmd/main.c,$(shell find analyzer -name '*.c'))
ANALYZER_ARCHIVE := $(BUILD)/obj/analyzer.a
ANALYZER_LIBS := -lisal -lzstd -lsqlite3 -liberty -ldw -lelf -lm -ldl -pthread

$(BUILD)/obj/analyzer/%.o $(BUILD)/tidy/analyzer/%: PART_FLAGS = -Ianalyzer

# A damaged summary can hold any numbers, and the views compute with them. -fwrapv keeps an overflow defined.
$(BUILD)/obj/analyzer/analysis/%.o: PART_FLAGS = -Ianalyzer -fwrapv

analyzer: $(BUILD)/bin/kernspan

$(ANALYZER_ARCHIVE): $(call objects_of,$(ANALYZER_SOURCES))
	@rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/bin/kernspan: $(call objects_of,analyzer/cmd/main.c) $(ANALYZER_ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) $^ -Wl,--as-needed $(ANALYZER_LIBS) -o $@

include analyzer/page/build.mk
