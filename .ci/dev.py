"""Set up a private environment, then run the demo or the checks. Needs only Python 3.11 or later.

python .ci/dev.py demo [OPTIONS]    install, and run `napari-te demo`
python .ci/dev.py test [OPTIONS]    install, then pytest, ruff, mypy and the import rules
"""

import ctypes.util
import hashlib
import os
import shutil
import subprocess
import sys
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# For each library that Qt loads on Linux, the Debian package that has it.
QT_LIBRARIES = {
    "glib-2.0": "libglib2.0-0",
    "EGL": "libegl1",
    "GL": "libgl1",
    "GLX_mesa": "libgl1-mesa-dri libglx-mesa0",
    "dbus-1": "libdbus-1-3",
    "fontconfig": "libfontconfig1 fonts-dejavu-core",
    "xkbcommon": "libxkbcommon0",
    "xkbcommon-x11": "libxkbcommon-x11-0",
    "xcb-cursor": "libxcb-cursor0",
    "xcb-icccm": "libxcb-icccm4",
    "xcb-keysyms": "libxcb-keysyms1",
    "xcb-shape": "libxcb-shape0",
}
CHECKS = (["ruff", "check"], ["ruff", "format", "--check"], ["lint-imports"], ["mypy"])


def run(*command, **options):
    print("+", *command, flush=True)
    if status := subprocess.run([str(part) for part in command], check=False, **options).returncode:
        sys.exit(status)


def create_environment(folder):
    """The folder of the programs in a virtual environment, which is made if it is not there."""
    programs = folder / ("Scripts" if os.name == "nt" else "bin")
    if not shutil.which("pip", path=programs):
        venv.create(folder, with_pip=True)
    return programs


def install(extras, *options):
    """Install the project for editing, unless that was done since its metadata last changed."""
    programs = create_environment(ROOT / ".venv")
    declared = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "napari.yaml"))
    stamp = ROOT / ".venv" / f"installed-{extras}-{hashlib.sha256(declared).hexdigest()[:12]}"
    if not stamp.exists():
        print("Installing into .venv, which takes a few minutes the first time.")
        run(
            programs / "python",
            "-m",
            "pip",
            "install",
            "--quiet",
            *options,
            "--editable",
            f"{ROOT}[{extras}]",
        )
        stamp.touch()
    return programs


def with_display():
    """Get what Qt needs on Linux. Returns the prefix that gives a command a virtual display."""
    if sys.platform != "linux":
        return []
    packages = [
        names for library, names in QT_LIBRARIES.items() if not ctypes.util.find_library(library)
    ]
    packages += ["xvfb xauth"] * (not (shutil.which("xvfb-run") and shutil.which("xauth")))
    if packages:
        line = f"apt-get update -qq && apt-get install -y -qq {' '.join(packages)}"
        if os.geteuid() != 0 or not shutil.which("apt-get"):
            sys.exit(
                "Qt needs system packages. On Debian or Ubuntu, run this first:\n  sudo sh -c"
                f" '{line}'"
            )
        run("sh", "-c", line, env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"})
    return ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1366x768x24"]


def test(options):
    """All checks run, beside each other, and any that fails gives a status of 1."""
    with ThreadPoolExecutor(1) as beside:
        prefix = beside.submit(with_display)
        # Compiling takes as long as the rest, and the tests import few of the files.
        programs, display = install("gui,test", "--no-compile"), prefix.result()
        captured = {"cwd": ROOT, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        checks = [
            beside.submit(subprocess.run, [programs / name, *rest], **captured)
            for name, *rest in CHECKS
        ]
        pytest = [*display, programs / "python", "-m", "pytest", "-n2", "--dist=worksteal"]
        print("+", *pytest, *options, flush=True)
        # The workers fill the cores, so more BLAS threads would only spin.
        environment = {"OPENBLAS_NUM_THREADS": "1"} | dict(os.environ)
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # nothing was compiled in advance
        tests = subprocess.run([*pytest, *options], cwd=ROOT, env=environment, check=False)
    failed = ["pytest"] * bool(tests.returncode)
    for command, check in zip(CHECKS, checks, strict=True):
        print("+", *command, flush=True)
        sys.stdout.buffer.write(check.result().stdout)
        failed += [" ".join(command)] * bool(check.result().returncode)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


def main(action="", *options):
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("napari-te needs Python 3.11 or later.")
    if action == "demo":
        programs = install("gui")
        run(programs / "napari-te", "demo", *options)
        print(f"The programs napari and napari-te are in {programs}")
    elif action == "test":
        test(options)
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    main(*sys.argv[1:])
