"""Each suite on a conforming target, in process and through the adapter protocol."""

from bench import Bench
from processes import Command, run_often
from table import Section, at_most, milliseconds


def measure(bench: Bench) -> Section:
    hubspec = bench.hubspec
    nothing = {"type": "object", "additionalProperties": False, "properties": {}}
    with bench.mock() as (_, mock):
        definition = {
            "name": "project.get_diagnostics",
            "capability_version": "1.0.0",
            "description": "The mock's connector",
            "method": "POST",
            "url": "https://api.example.com/kanyman/project-diagnostics",
            "input_schema": nothing,
            "output_schema": nothing,
            "side_effect": "none",
            "confirmation_policy": "none",
            "idempotency_policy": "none",
            "auth_type": "hmac",
            "auth_version": "v2",
            "hmac_key_id": mock["key_id"],
        }
        commands: dict[str, Command] = {
            "hub": ["hub"],
            "hub -- hubspec adapter hub": ["hub", "--", hubspec, "adapter", "hub"],
            "hub --skip slow": ["hub", "--skip", "slow"],
            "hub --skip slow -- hubspec adapter hub": [
                *["hub", "--skip", "slow", "--", hubspec, "adapter", "hub"]
            ],
            "sdk": ["sdk"],
            "sdk -- hubspec adapter sdk": ["sdk", "--", hubspec, "adapter", "sdk"],
            "provider": ["provider", mock["spec_url"], "--subject", "u_42"],
            "connector": [
                *["connector", bench.write("tool.json", definition), "--url", mock["connector_url"]]
            ],
            "list": ["list"],
            "vectors": ["vectors"],
        }
        costs = {name: run_often([hubspec, *line]) for name, line in commands.items()}
    limits = {"hub": 20000, "hub --skip slow": 1500, "sdk": 200, "provider": 200, "connector": 200}
    return Section(
        "Suites",
        ["`hubspec`", "CPU", "Elapsed"],
        [[f"`{name}`", milliseconds(it.cpu), milliseconds(it.wall)] for name, it in costs.items()],
        [
            at_most(f"`{name}`, elapsed", limit, costs[name].wall * 1000, " ms")
            for name, limit in limits.items()
        ],
    )
