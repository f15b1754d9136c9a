"""Progress that goes to a file."""

import time

from nashcheck.cli.output import progress_line


def test_an_hour_of_piped_progress_is_a_few_lines(monkeypatch, capsys):
    with progress_line() as progress:
        for second in range(1, 3600, 7):
            monkeypatch.setattr(time, "monotonic", lambda now=second: now)
            progress(f"at {second}")
    lines = capsys.readouterr().err.splitlines()
    assert (lines[0], 8 <= len(lines) <= 12) == ("at 1", True)
