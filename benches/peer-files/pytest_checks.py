"""What pytest runs in the runner's row, from a folder that also holds checks.json."""

import json
from pathlib import Path
from typing import Any

import pytest
import requests

SESSION = requests.Session()
SESSION.trust_env = False


@pytest.mark.parametrize("check", json.loads(Path(__file__).with_name("checks.json").read_text()))
def test_status(check: dict[str, Any]) -> None:
    response = SESSION.get(check["url"], headers=check["headers"], timeout=10)
    assert response.status_code == check["status"]
