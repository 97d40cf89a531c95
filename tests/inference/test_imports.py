"""Start-up stays quick only while the heavy parts of SciPy stay unloaded."""

import subprocess
import sys


def test_inference_needs_only_scipy_special():
    code = "import sys, trialmon_analyses.inference; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "scipy.special" in loaded
    assert not loaded & {"scipy.stats", "scipy.optimize", "scipy.integrate", "scipy.linalg"}
