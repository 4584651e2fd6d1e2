"""What users run every day, each beside its yardstick: `python -m benchmarks.daily_jobs`."""

import tempfile

from benchmarks import deciding, files
from benchmarks.processes import script

if __name__ == "__main__":
    deciding.record()
    with tempfile.TemporaryDirectory() as folder:
        script(files.RULE, f"{folder}/rule.json")
        files.apply(folder, files.DAILY_JOBS)
