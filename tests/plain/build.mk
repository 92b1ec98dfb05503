# Plain CUDA C++ programs, each built as its owner might: NAME-O0 and NAME-O3 with -g, and NAME-stripped.

PLAIN := $(BUILD)/tests/plain
PLAIN_NAMES := $(filter-out jacobi,$(basename $(notdir $(wildcard tests/plain/programs/*.cu))))

define build_plain
@mkdir -p $(@D)
$(NVCC) -g --extended-lambda $(1) -c $< -o $@.o
$(CXX) $(LDFLAGS) -pthread $@.o $(SHARED_RUNTIME) $(2) -o $@
endef
$(PLAIN)/%-O0: tests/plain/programs/%.cu
	$(call build_plain,-O0)
$(PLAIN)/%-O3: tests/plain/programs/%.cu
	$(call build_plain,-O3)
$(PLAIN)/%-stripped: $(PLAIN)/%-O3
	strip -o $@ $<

# Debian installs a compiler wrapper for each MPI library under its own name.
MPI_LIBRARIES := $(foreach name,openmpi mpich,$(if $(shell command -v mpicc.$(name)),$(name)))
mpi_flags = $(filter $(1),$(shell mpicc.$* -show))
$(addprefix $(PLAIN)/jacobi-,$(MPI_LIBRARIES)): $(PLAIN)/jacobi-%: tests/plain/programs/jacobi.cu
	$(call build_plain,-O2 $(call mpi_flags,-I%),$(call mpi_flags,-L% -l%))

test-programs: $(foreach build,O0 O3 stripped,$(PLAIN_NAMES:%=$(PLAIN)/%-$(build))) \
    $(addprefix $(PLAIN)/jacobi-,$(MPI_LIBRARIES))
