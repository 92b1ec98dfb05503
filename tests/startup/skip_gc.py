"""With SKIP_GC=1, Python collects no garbage, neither while the program runs nor as it exits.

PyTorch's modules are some 340,000 objects, and searching them for cycles is 40% of a short program's time.
Extensions that look for leaks at exit, such as Triton's, then print warnings.
"""

import atexit
import gc
import os

if os.environ.get("SKIP_GC") == "1":
    gc.disable()
    atexit.register(gc.freeze)
