"""Counts a PyTorch model's MACs and FLOPs, and annotates a program for `kernspan record`.

Without the recorder, `scope` and `step` do nothing. Importing this package does not import torch.
"""

from ._formulas import Work, register_formula
from ._marks import scope, step
from ._profile import ModuleProfile, Profile, profile

__all__ = ["ModuleProfile", "Profile", "Work", "profile", "register_formula", "scope", "step"]
