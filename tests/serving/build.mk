# `make test-engines` records real vLLM and SGLang on the simulated device, each from an environment of its own.

ENGINES := vllm-0.36.0 sglang-0.5.23

build/engine-%/installed:
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --no-compile '$(subst -,==,$*)'
	touch $@

# The doubles get their stubs from the wheels, so they are built after those are installed.
.PHONY: test-engines
test-engines: $(ENGINES:%=build/engine-%/installed)
	$(MAKE) all simulator sanitized
	ENGINES='$(ENGINES)' $(VENV)/bin/pytest --quiet tests/serving/test_engines.py
