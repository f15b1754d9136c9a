"""Run nashcheck from a checkout, setting up `.venv` first when that is needed.

python3 run.py verify rps --learner heavy-anchor     any nashcheck command
python3 run.py test                                  the tests; further arguments go to pytest
"""

import hashlib
import os
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
WINDOWS = sys.platform == "win32"
PYTHON = ENVIRONMENT / "Scripts" / "python.exe" if WINDOWS else ENVIRONMENT / "bin" / "python"


def install(extras: str) -> None:
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + f"{ROOT}{extras}".encode()).hexdigest()
    stamp = ENVIRONMENT / f"installed-{wanted[:16]}"
    if stamp.exists():
        return
    print("Installing nashcheck into .venv (once; about a minute)...", file=sys.stderr)
    if not PYTHON.with_stem("pip").exists():
        venv.create(ENVIRONMENT, with_pip=True, symlinks=not WINDOWS)
    command = [str(PYTHON), "-m", "pip", "install", "--quiet", "--no-compile", "--editable", f"{ROOT}{extras}"]
    if subprocess.call(command, stdout=sys.stderr):
        sys.exit("The installation failed; pip's message is above.")
    # pip would write the bytecode on one core, for the libraries' own tests too, and not for an editable package.
    folders = [str(ROOT / name) for name in (".venv", "src", "games", "learners", "verify", "reports")]
    subprocess.call([str(PYTHON), "-m", "compileall", "-qq", "-j0", "-x", r"[/\\]tests[/\\]", *folders])
    stamp.touch()


def main(arguments: list[str]) -> None:
    if arguments[:1] == ["test"]:
        install("[test]")
        os.chdir(ROOT)
        # Each worker keeps to its own part of the tests, so the two seldom compile the same loops.
        command = ["pytest", "--numprocesses=2", "--dist=worksteal", *arguments[1:]]
    else:
        install("")
        command = ["nashcheck", *arguments]
    line = [str(PYTHON), "-P", "-m", *command]
    if WINDOWS:
        # There, exec returns to the shell at once and loses the exit status. Ctrl-C is left to the command.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call(line))
    os.execv(PYTHON, line)


if __name__ == "__main__":
    main(sys.argv[1:])
