# The Python package's libformulas.so also needs its entry point, and the model's parsers of operators.

FORMULA_LIBRARY := $(BUILD)/lib/kernspan/python/kernspan/libformulas.so
FORMULA_PARSERS := $(addprefix analyzer/,model/formula_choice.c model/operator_inputs.c pipeline/formula_library.c)

$(FORMULA_LIBRARY): FORMULA_SOURCES += $(FORMULA_PARSERS)
$(FORMULA_LIBRARY): $(FORMULA_PARSERS) $(FORMULA_PARSERS:.c=.h) analyzer/model/formulas.def
