"""Compiles, with Cython, each module that has a `.pxd` file beside it.

Installing runs this as a build hook. After an edit, `python hatch_build.py` rebuilds the modules that have changed.
"""

import gc
import hashlib
import os
import re
import runpy
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import Cython
from Cython.Build import cythonize
from Cython.Build.Dependencies import create_dependency_tree
from Cython.Compiler.Errors import CompileError
from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from setuptools import Distribution, Extension
from setuptools.errors import CCompilerError, ExecError, PlatformError

ROOT = Path(__file__).resolve().parent
LOADER = runpy.run_path(str(ROOT / "sim" / "compiled.py"))
FOLDER: Path = LOADER["FOLDER"]
STAMP: Path = LOADER["STAMP"]

SHARED = "sim._cython"
"""The module with Cython's own support code, which would otherwise be compiled into every other."""
DIRECTIVES = {"language_level": 3, "annotation_typing": False, "binding": True, "nonecheck": True}
"""Without `binding`, a deep copy of a bound method would still belong to the original object. Without `nonecheck`, an
attribute of None would be read from memory, and raise nothing."""
C_FLAGS = ["-O1", "-g0", "-fno-plt", "-fno-fast-math", "-ffp-contract=off"]
"""The last two keep every rounding as it is in Python."""
NO_COMPILER = 3
"""The exit status if the C compiler is missing or fails."""
_WRAPPED_METHOD = re.compile(rb"__Pyx_CFunc_\w+_to_py_4self")


class BuildHook(BuildHookInterface[Any]):
    """Compiles for a wheel or an editable install. Without a working C compiler, the install is of plain Python."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        """Build in the source tree, and add the binaries to the wheel unless it only points at that tree."""
        # The workers of a process pool cannot import a file that was loaded as a hook.
        build = subprocess.run([sys.executable, __file__], check=False)
        if build.returncode == NO_COMPILER:
            return
        build.check_returncode()
        if version != "editable":
            build_data.update(pure_python=False, infer_tag=True)
            for file in FOLDER.iterdir():
                if file.is_file():
                    build_data["force_include"][str(file)] = file.relative_to(ROOT).as_posix()


def source_of(module: str) -> Path:
    """Return a module's file, relative to the root."""
    return Path(*module.split(".")).with_suffix(".py")


def binary_of(module: str) -> Path:
    """Return the path of a module's binary, whose name changes with anything that goes into it."""
    inputs = [] if module == SHARED else create_dependency_tree().all_dependencies(str(source_of(module)))
    contents = sorted(Path(file).read_bytes() for file in inputs)
    key = hashlib.sha256(repr((Cython.__version__, Path(__file__).read_bytes(), contents)).encode())
    return FOLDER / f"{module}-{key.hexdigest()[:16]}{EXTENSION_SUFFIXES[0]}"


def compile_module(module: str, binary: Path) -> None:
    """Translate a module to C and compile it. The binary appears whole or not at all."""
    with TemporaryDirectory(dir=FOLDER) as scratch:
        source = Path(scratch, "_cython.c") if module == SHARED else source_of(module)
        (extension,) = cythonize(
            [Extension(module, [str(source)])],
            build_dir=scratch,
            compiler_directives=DIRECTIVES | {"emit_code_comments": False},
            shared_utility_qualified_name=SHARED,
            quiet=True,
        )
        if _WRAPPED_METHOD.search(Path(extension.sources[0]).read_bytes()):
            sys.exit(f"{module} takes a C method as a value, which Cython gets wrong; pass a def method that calls it")
        # A module's own flags come last, and so prevail.
        extension.extra_compile_args = [*C_FLAGS, *extension.extra_compile_args]
        command = Distribution({"ext_modules": [extension]}).get_command_obj("build_ext")
        command.build_lib = command.build_temp = scratch
        command.ensure_finalized()
        command.run()
        Path(command.get_ext_fullpath(module)).replace(binary)
    print(f"compiled {module}", flush=True)


def build() -> None:
    """Compile what is out of date on all cores, and stamp the whole with the hash of its source."""
    hash_of_source = LOADER["hash_of_source"]()
    sources = [Path(file).with_suffix(".py") for file in LOADER["declarations"]()]
    largest_first = sorted(filter(Path.exists, sources), key=lambda file: -file.stat().st_size)
    modules = [".".join(file.relative_to(ROOT).with_suffix("").parts) for file in largest_first]
    binaries = {module: binary_of(module) for module in [SHARED, *modules]}
    missing = {module: binary for module, binary in binaries.items() if not binary.exists()}

    FOLDER.mkdir(parents=True, exist_ok=True)
    # Cython makes many small objects, and searching them for garbage as often as usual takes a tenth of its time.
    with ProcessPoolExecutor(min(os.cpu_count() or 1, len(binaries)), None, gc.set_threshold, (200_000,)) as pool:
        list(pool.map(compile_module, missing, missing.values()))
    if LOADER["hash_of_source"]() != hash_of_source:
        for binary in missing.values():
            binary.unlink()
        sys.exit("the source changed while it was being compiled; build again")

    STAMP.write_text("\n".join([hash_of_source, *(binary.name for binary in binaries.values())]), encoding="utf-8")
    for outdated in set(FOLDER.glob(f"*{EXTENSION_SUFFIXES[0]}")).difference(binaries.values()):
        outdated.unlink(missing_ok=True)


def main() -> None:
    """Build, and exit with a status that tells a fault in the source from the lack of a C compiler."""
    os.chdir(ROOT)
    try:
        build()
    except CompileError as error:
        sys.exit(f"Cython refused the source: {error}")
    except (CCompilerError, ExecError, PlatformError) as error:
        print(f"schedlab will run uncompiled, since the C compiler failed: {error}", file=sys.stderr)
        sys.exit(NO_COMPILER)


if __name__ == "__main__":
    main()
