import os
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=150,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# No test reports to a library's makers, or logs to a developer's own MLflow server.
os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", ORT_DISABLE_TELEMETRY="1")
os.environ.update(MLFLOW_TRACKING_URI="mlruns", MLFLOW_ALLOW_FILE_STORE="true")

DATA = Path(os.environ.get("ABSTAIN_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def real_data():
    """A function from a name such as "scores/asah.csv" to its path; skips if it is absent."""

    def find(name=""):
        if not (DATA / name).exists():
            pytest.skip(f"the real data ({name or 'folder'}) is absent; set ABSTAIN_DATA")
        return DATA / name

    return find


@pytest.fixture(scope="session")
def absent():
    """Call this when a program that a test needs is missing: a skip, but a failure in CI."""

    def report(reason):
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)

    return report


@pytest.fixture(scope="session")
def spark(absent, tmp_path_factory):
    """Spark with two executors, all on loopback. A process can have only one."""
    try:
        import pyspark
        from pyspark.sql import SparkSession
    except ImportError:
        absent("PySpark is not installed")
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        absent("Spark needs Java, which is not installed")
    scratch = tmp_path_factory.mktemp("spark")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_HOME", str(Path(pyspark.__file__).parent))
        patch.setenv("SPARK_SCALA_VERSION", "2.13")
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_LOCAL_HOSTNAME", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        session = (
            SparkSession.builder.master("local-cluster[2,1,1024]")
            .config("spark.driver.host", "127.0.0.1")
            .config("spark.driver.bindAddress", "127.0.0.1")
            .config("spark.ui.enabled", "false")
            .config("spark.ui.showConsoleProgress", "false")
            .config("spark.sql.shuffle.partitions", "2")
            .config("spark.sql.warehouse.dir", str(scratch))
            .config("spark.executor.extraJavaOptions", "-XX:TieredStopAtLevel=1")
            .getOrCreate()
        )
    yield session
    session.stop()


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run the command in an empty folder, and check its exit status."""
    from click.testing import CliRunner

    from abstain._cli.main import cli

    monkeypatch.chdir(tmp_path)

    def invoke(line, *more, status=0, stdin=None):
        arguments = [*shlex.split(line), *map(str, more)]
        result = CliRunner().invoke(cli, arguments, input=stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke
