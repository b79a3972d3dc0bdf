"""Install in new environments outside the checkout, and check each. Takes several minutes.

python .ci/check_installs.py [wheel] [sdist] [git] [pyside] [lowest]

The first three run the demo, and have napari find the plugin, without any Qt binding.
The last two run the tests with PySide6, and with the lowest versions that are declared.
"""

import sys
import tempfile
from pathlib import Path

from dev import ROOT, create_environment, run, with_display

FIND_PLUGIN = """
import npe2, importlib.util
manager = npe2.PluginManager.instance()
manager.discover()
found = manager.get_manifest("napari-te").contributions
assert found.widgets and found.readers and found.writers and found.sample_data
assert not any(importlib.util.find_spec(name) for name in ("PyQt5", "PyQt6", "PySide6"))
"""


def main(*wanted):
    with tempfile.TemporaryDirectory() as scratch:
        scratch = Path(scratch)
        tools = create_environment(scratch / "tools")
        run(tools / "python", "-m", "pip", "install", "--quiet", "uv")
        run(tools / "uv", "build", "--quiet", "--out-dir", scratch / "dist", ROOT)
        requirements = {
            "wheel": [*scratch.glob("dist/*.whl")],
            "sdist": [*scratch.glob("dist/*.tar.gz")],
            "git": [f"git+{ROOT.as_uri()}"],
            "pyside": [f"{ROOT}[test]", "PySide6"],
            "lowest": ["--resolution", "lowest-direct", "--editable", f"{ROOT}[gui,test]"],
        }
        for name in wanted or requirements:
            programs = create_environment(scratch / name)
            install = ["pip", "install", "--quiet", "--python", programs / "python"]
            run(tools / "uv", *install, *requirements[name], cwd=scratch)
            if name in ("pyside", "lowest"):
                run(*with_display(), programs / "python", "-m", "pytest", "-q", "-n", "2", cwd=ROOT)
            else:
                run(programs / "napari-te", "demo", "--out", scratch / f"{name}-demo", cwd=scratch)
                run(programs / "python", "-c", FIND_PLUGIN, cwd=scratch)
            print(f"{name}: passed")


if __name__ == "__main__":
    main(*sys.argv[1:])
