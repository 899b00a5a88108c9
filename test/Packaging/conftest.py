"""An installed copy of the project."""

import subprocess

import pytest

import support


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """That of $TIRXC if it is installed, or else a new installation that has since been moved."""
    if (support.TIRXC.parents[1] / "lib/cmake/tirx").exists():
        return support.TIRXC.parents[1]
    folder = tmp_path_factory.mktemp("install")
    subprocess.run(["cmake", "--install", support.BUILD, "--prefix", folder / "first"], check=True)
    return (folder / "first").rename(folder / "moved here")


@pytest.fixture(autouse=True)
def ptxas(monkeypatch):
    monkeypatch.setenv("TIRX_PTXAS", support.cuda_tool("ptxas"))
