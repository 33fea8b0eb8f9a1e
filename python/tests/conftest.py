import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session", autouse=True)
def program(tmp_path_factory: pytest.TempPathFactory) -> None:
    """Build the program of this checkout, unless REHEARSE names one."""
    if "REHEARSE" not in os.environ:
        binary = tmp_path_factory.mktemp("bin") / "rehearse"
        subprocess.run(["go", "build", "-o", binary, "./cmd/rehearse"], cwd=ROOT, check=True)
        os.environ["REHEARSE"] = str(binary)


@pytest.fixture
def scenario(tmp_path: Path) -> Path:
    """One node of four GPUs. A long job and a short one wait for the first to end at 100 s."""
    (tmp_path / "jobs.csv").write_text("id,submit,duration,gpus\n007,0,100,4\nlong,10,500,4\nshort,20,50,4\n")
    path = tmp_path / "a site.yaml"
    path.write_text("nodes: [{name: n, count: 1, gpu: 4}]\nworkload: jobs.csv\n")
    return path


@pytest.fixture
def examples() -> Path:
    return ROOT / "examples"
