# `make test-older-torch` runs the tests of CUDA PyTorch with other releases, each in an environment of its own.

OLDER_TORCH := 2.4 2.11

build/torch-%/installed:
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --no-compile 'torch==$*.*' numpy setuptools
	touch $@

# The doubles get their stubs from the wheels, so they are built after those are installed.
.PHONY: test-older-torch
test-older-torch: $(OLDER_TORCH:%=build/torch-%/installed)
	$(MAKE) all simulator test-programs sanitized
	status=0; for release in $(OLDER_TORCH); do \
	    build/torch-$$release/bin/python tests/startup/install.py || status=1; \
	    PYTHON_UNDER_TEST=$(CURDIR)/build/torch-$$release/bin/python \
	        $(VENV)/bin/pytest --quiet --numprocesses auto tests/pytorch/test_cuda.py || status=1; \
	done; exit $$status
