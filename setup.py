import os
import re
import shutil
from pathlib import Path

from setuptools import find_packages, setup
from setuptools.command.build_py import build_py

ROOT = Path(__file__).resolve().parent


class BuildWithMimFiles(build_py):
    """Adds mmplant/.mim, where mim looks for the tools and the configs."""

    def run(self) -> None:
        super().run()
        # mim looks beside the installed metadata, so an editable install needs .mim there too.
        editable = self.editable_mode
        site = self.get_finalized_command("install").install_lib if editable else self.build_lib
        mim = Path(site, "mmplant", ".mim")
        shutil.rmtree(mim, ignore_errors=True)
        for folder in ("tools", "configs"):
            shutil.copytree(
                ROOT / folder, mim / folder, ignore=shutil.ignore_patterns("__pycache__")
            )
        shutil.copy(ROOT / "model-index.yml", mim)
        (mim / "names").mkdir()
        for config in (ROOT / "configs").glob("[!_]*/*.py"):
            (mim / "names" / config.stem).touch()  # mim finds a short name only as a file's name
            if editable:
                (mim / config.relative_to(ROOT)).write_text(f"_base_ = {str(config)!r}\n", "utf-8")


requirements = re.findall(r"^\w.*", (ROOT / "requirements.txt").read_text(), re.MULTILINE)
if os.environ.get("MMPLANT_KEEP_MMCV"):  # mmcv-lite would overwrite a compiled mmcv's files
    requirements = [line for line in requirements if not line.startswith("mmcv-lite")]

extras = {
    "heic": ["pillow-heif"],
    "int8": ["nncf", "onnxruntime"],
    "onnx": ["onnxruntime"],
    "rtdetr": ["transformers>=5,<6"],
    "serve": ["python-multipart", "starlette>=1.6", "uvicorn"],
}
extras["all"] = sorted({package for packages in extras.values() for package in packages})
extras["dev"] = [
    *extras["all"],
    *("hypothesis", "mypy", "pytest", "ruff", "scikit-learn", "ultralytics>=8.4,<8.5"),
    *("httpx", "playwright", "types-PyYAML", "types-requests", "types-tabulate"),
]

setup(
    name="mmplant",
    version=re.findall(r'__version__ = "(.*)"', (ROOT / "mmplant/__init__.py").read_text())[0],
    description="Plant disease detection and classification on MMDetection and MMPretrain",
    long_description=(ROOT / "README.md").read_text("utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=["mmplant", "mmplant.*"]),
    # Makes an editable install a plain path entry, which wins over the folder that holds .mim.
    package_dir={"": "."},
    package_data={"mmplant.reports": ["*.html"], "mmplant.server": ["page/*"]},
    install_requires=requirements,
    extras_require=extras,
    entry_points={"console_scripts": ["mmplant = mmplant.cli:main"]},
    cmdclass={"build_py": BuildWithMimFiles},
)
