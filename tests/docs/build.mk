# The manual's ./app is the demo's training loop, linked with a clock that does not depend on the machine's load.

$(BUILD)/tests/docs/app: $(BUILD)/obj/tests/programs/train.o $(BUILD)/obj/tests/docs/virtual_clock.o
	@mkdir -p $(@D)
	$(CXX) $(LDFLAGS) -pthread -Wl,--as-needed $^ $(SHARED_RUNTIME) -o $@

test-programs: $(BUILD)/tests/docs/app
