"""The workloads in other libraries. Only the module of the rival being timed is ever imported."""

# The rival NAME is in with_NAME.py, and is installed from this package.
PACKAGES = {"jax": "jax", "warp": "warp-lang", "drjit": "drjit", "torch": "torch"}
