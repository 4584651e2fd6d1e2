#!/usr/bin/env bash
# Run the tests with the lowest versions that pyproject.toml allows. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

floors=$(grep -oE '"[a-z][a-z-]*(\[[a-z,]+\])?>=[0-9.]+"' pyproject.toml | tr -d '"' | grep -v hatchling | sed 's/>=/==/' | sort -u)
"${PYTHON:-python3}" -m venv .venv-lowest
# shellcheck disable=SC2086
.venv-lowest/bin/python -m pip install --quiet --editable ".[dev]" $floors
# Old libraries warn about each other, which says nothing about this one.
OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 .venv-lowest/bin/pytest -q -n 2 --dist loadgroup \
    -W ignore::DeprecationWarning -W ignore::FutureWarning -W ignore::ResourceWarning \
    -W "ignore:Merging dataframes:UserWarning" "$@"
