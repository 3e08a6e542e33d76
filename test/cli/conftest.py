import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def transpose():
    """Runs the installed command, and holds it to an exit status and to errors without tracebacks."""

    def run(*arguments, status=0):
        command = [Path(sys.executable).with_name("transpose"), *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == status, result.stderr
        assert "Traceback" not in result.stderr
        return result

    return run
