# The program that the tests of `record` run.

$(BUILD)/tests/native/subject: $(call objects_of,tests/native/subject.c)
	@mkdir -p $(@D)
	$(LINK) $^ -o $@

test-programs: $(BUILD)/tests/native/subject
