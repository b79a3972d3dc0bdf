"""Set up a private environment, then run the demo or the checks. Needs only Python 3.11 or later.

python .ci/dev.py demo [OPTIONS]    install, and run `napari-te demo`
python .ci/dev.py test [OPTIONS]    install, then ruff, mypy, the import rules and pytest
"""

import ctypes.util
import hashlib
import os
import shutil
import subprocess
import sys
import venv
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


def install(extras):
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


def main(action="", *options):
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("napari-te needs Python 3.11 or later.")
    if action == "demo":
        programs = install("gui")
        run(programs / "napari-te", "demo", *options)
        print(f"The programs napari and napari-te are in {programs}")
    elif action == "test":
        display, programs = with_display(), install("gui,test")
        for check in (["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]):
            run(programs / check[0], *check[1:], cwd=ROOT)
        run(
            *display,
            programs / "python",
            "-m",
            "pytest",
            "-n2",
            "--dist=worksteal",
            *options,
            cwd=ROOT,
        )
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    main(*sys.argv[1:])
