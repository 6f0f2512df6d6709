"""Puts the training configs in the wheel. Everything else is in pyproject.toml."""

from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithConfigs(build_py):
    def run(self):
        super().run()
        self.copy_tree("training_config", str(Path(self.build_lib) / "fastqa_allennlp" / "training_config"))


setup(cmdclass={"build_py": BuildWithConfigs})
