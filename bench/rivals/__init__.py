"""The workloads in other libraries. Only the module of the rival being timed is ever imported."""

from pathlib import Path

# The rival NAME is in with_NAME.py, and is installed from this package.
PACKAGES = {"jax": "jax", "warp": "warp-lang", "drjit": "drjit", "torch": "torch", "taichi": "taichi"}


def has_port(rival: str, workload: str) -> bool:
    """A port is a function with the workload's name. Reading the source spares importing the rival."""
    return f"\ndef {workload}(" in Path(__file__).with_name(f"with_{rival}.py").read_text()
