"""The trade between the time to compile a program and the time to run it."""

import os
from enum import Enum
from typing import Any

import jax


class Effort(Enum):
    """How hard the compiler works on a `stage`, on a CPU."""

    LEAST = 0
    """For a stage that does little arithmetic, however large the data. It compiles in half the
    time of `USUAL`, and its arithmetic is several times slower."""
    USUAL = 2
    """It compiles in a third of the time of `MOST`, and its code is nearly as quick."""
    MOST = 3

    @property
    def options(self) -> dict[str, Any]:
        """Those for XLA, but for any that the user has set in `XLA_FLAGS`."""
        options: dict[str, Any] = {"xla_cpu_prefer_vector_width": 512}
        if self is not Effort.MOST:
            options |= {
                "xla_backend_optimization_level": self.value,
                "xla_llvm_disable_expensive_passes": True,
                # Parts are compiled side by side, but each adds to the work.
                "xla_cpu_parallel_codegen_split_count": 1 if self is Effort.LEAST else 2,
            }
            if jax.__version_info__ < (0, 11):  # the older emitters compile in half the time
                options["xla_cpu_use_fusion_emitters"] = False
        chosen = os.environ.get("XLA_FLAGS", "")
        return {name: value for name, value in options.items() if name not in chosen}
