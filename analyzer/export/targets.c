#include "export/export.h"

#define TARGET(name) extern const ExportTarget name##_target;
#include "export/targets.def"
#undef TARGET

const ExportTarget *const export_targets[] = {
#define TARGET(name) &name##_target,
#include "export/targets.def"
#undef TARGET
    NULL,
};
