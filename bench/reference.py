"""Write a workload's inputs as .npy files, with the loss and the gradients that JAX gives for them in float64."""

import argparse
import hashlib
import importlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import cases

HERE = Path(__file__).resolve().parent


def cache_folder(workload: str, size: str, derivative: str) -> Path:
    """Where a case is kept. Editing the code that makes it moves the place."""
    sources = (HERE / name for name in ("cases.py", "reference.py", "rivals/with_jax.py"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "weft-bench" / f"{workload}-{size}-{derivative}-{digest}"


def cached(workload: str, size: str, derivative: str = "grad") -> Path:
    """The folder of a case. Another process makes it, so that JAX does not count towards this one's memory."""
    folder = cache_folder(workload, size, derivative)
    if not folder.exists():
        subprocess.run([sys.executable, __file__, workload, size, "--derivative", derivative], check=True)
    return folder


def write(name: str, size: str, derivative: str, folder: Path) -> None:
    workload, with_jax = cases.WORKLOADS[name], importlib.import_module("rivals.with_jax")
    arrays = workload.build(size, derivative)
    results = with_jax.reference(getattr(with_jax, name), cases.as_case(arrays), workload.gradients, derivative)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as parent:
        draft = Path(parent, "draft")
        draft.mkdir()
        for stem, array in (arrays | dict(zip(workload.results(derivative), results, strict=True))).items():
            np.save(draft / f"{stem}.npy", array)
        draft.rename(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=cases.WORKLOADS)
    parser.add_argument("size", choices=cases.SIZES)
    parser.add_argument("folder", nargs="?", type=Path, help="where to copy the files, which are also cached")
    parser.add_argument("--derivative", choices=cases.DERIVATIVES, default="grad")
    args = parser.parse_args()
    folder = cache_folder(args.workload, args.size, args.derivative)
    if not folder.exists():
        write(args.workload, args.size, args.derivative, folder)
    if args.folder:
        shutil.copytree(folder, args.folder, dirs_exist_ok=True)


if __name__ == "__main__":
    main()
