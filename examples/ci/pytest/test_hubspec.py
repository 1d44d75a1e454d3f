import subprocess


def test_provider_conforms() -> None:
    assert subprocess.run(["hubspec", "run"], check=False).returncode == 0
