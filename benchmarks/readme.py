"""Run the README's example as it is written there, and keep the figure that it draws."""

import contextlib
import shutil
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT))

from tests.manual import run_examples  # noqa: E402


def main() -> None:
    folder = ROOT / "results" / "reference" / "readme"
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for example in run_examples(ROOT / "README.md"):
            print(example.printed)
        shutil.copy("arrival.png", folder)


if __name__ == "__main__":
    main()
