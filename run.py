"""Run nashcheck from a checkout, setting up `.venv` first when that is needed.

python3 run.py verify rps --learner heavy-anchor     any nashcheck command
python3 run.py test                                  the tests; further arguments go to pytest
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / "bin" / "python"


def install(extras: str) -> None:
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + f"{ROOT}{extras}".encode()).hexdigest()
    stamp = ENVIRONMENT / f"installed-{wanted[:16]}"
    if stamp.exists():
        return
    print("Installing nashcheck into .venv (once; about a minute)...", file=sys.stderr)
    if not (ENVIRONMENT / "bin" / "pip").exists():
        venv.create(ENVIRONMENT, with_pip=True, symlinks=True)
    command = [str(PYTHON), "-m", "pip", "install", "--quiet", "--editable", f"{ROOT}{extras}"]
    if subprocess.call(command, stdout=sys.stderr):
        sys.exit("The installation failed; pip's message is above.")
    stamp.touch()


def main(arguments: list[str]) -> None:
    if arguments[:1] == ["test"]:
        install("[test]")
        os.chdir(ROOT)
        command = ["pytest", "--numprocesses=2", *arguments[1:]]
    else:
        install("")
        command = ["nashcheck", *arguments]
    os.execv(PYTHON, [str(PYTHON), "-P", "-m", *command])


if __name__ == "__main__":
    main(sys.argv[1:])
