"""hubspec sdk -- python3 dify.py PATH_TO_BAILINGHUB_DIFY_PLUGIN

Calls the client behind the plugin's tools, which needs the package `requests`.
"""

import importlib
import sys
from pathlib import Path

from protocol import Json, UnsupportedError, catch_rejection, serve_ops

PACKAGE = Path(sys.argv[1])
sys.path.insert(0, str(PACKAGE))
plugin = importlib.import_module("tools._client")

# A missing name is no defect of the plugin, so these lookups end the run before any case.
Client = plugin.BailingHubClient
submit_job, get_job = Client.submit_job, Client.get_job
REJECTIONS = (plugin.BailingHubClientError, ValueError)


def run_job(args: Json) -> Json:
    if "metadata" in args or "callback_url" in args:
        raise UnsupportedError("submit_job takes no metadata or callback URL")
    with catch_rejection(*REJECTIONS):
        client = Client(args["base_url"], args["token"])
        job = submit_job(
            client, request_id=args["request_id"], route=args["route"], input_text=args["input"]
        )
    return {"response": job}


def read_job(args: Json) -> Json:
    with catch_rejection(*REJECTIONS):
        return {"response": get_job(Client(args["base_url"], args["token"]), args["job_id"])}


serve_ops("BailingHub Dify plugin", PACKAGE, {"client.run": run_job, "client.job": read_job})
