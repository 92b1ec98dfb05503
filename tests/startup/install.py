"""Makes every program of this interpreter's environment import the other modules of this folder as it starts.

That includes the programs that the tests do not own, such as torchrun.
"""

import shutil
import sysconfig
from pathlib import Path

packages = Path(sysconfig.get_path("purelib"))
for name in ("orderly_exit", "skip_gc"):
    shutil.copy(Path(__file__).with_name(f"{name}.py"), packages)
    (packages / f"{name}.pth").write_text(f"import {name}\n")
