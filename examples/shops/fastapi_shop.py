"""A shop on FastAPI: two reads, two writes, the authorization probe and a callback receiver.

HUB_SECRET=... CLIENT_TOKEN=... PORT=8080 python3 fastapi_shop.py
"""

import hashlib
import hmac
import os
import re
import time
import uuid
from typing import Annotated, Any, Literal

import uvicorn
from fastapi import APIRouter, Depends, FastAPI, Header, HTTPException, Request, Response
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel, Field

HUB_SECRET = os.environ["HUB_SECRET"].encode()
CLIENT_TOKEN = os.environ["CLIENT_TOKEN"].encode()
WINDOW_SECONDS = 300
PROBE_PATH = "/bailing/authz-probe"

Status = Literal["paid", "shipped", "cancelled"]


class Order(BaseModel):
    id: int
    customer: str
    status: Status
    total_cents: int
    address: str
    refunded_cents: int = 0


class Orders(BaseModel):
    orders: list[Order]


class NewRefund(BaseModel):
    order_id: int
    amount_cents: int = Field(gt=0)


class Refund(NewRefund):
    id: str


class Job(BaseModel):
    job_id: str
    status: str


CUSTOMERS = {"u_42", "u_43"}
ORDERS = {
    1001: Order(id=1001, customer="u_42", status="paid", total_cents=4900, address="Zürich 8001"),
    1002: Order(id=1002, customer="u_42", status="paid", total_cents=1250, address="北京 100000"),
    1003: Order(id=1003, customer="u_43", status="shipped", total_cents=800, address="Lagos 1012"),
}
REFUNDS: dict[tuple[str, str], Refund] = {}
JOBS: dict[str, Job] = {}


def fresh_timestamp(request: Request, ticks_per_second: int) -> str:
    text = request.headers.get("x-bailing-timestamp", "")
    is_number = re.fullmatch(r"[0-9]{1,18}", text)
    if not is_number or abs(time.time() - int(text) / ticks_per_second) >= WINDOW_SECONDS:
        raise HTTPException(401, "bad timestamp")
    return text


def check_signature(request: Request, key: bytes, message: bytes) -> None:
    expected = "sha256=" + hmac.new(key, message, "sha256").hexdigest()
    given = request.headers.get("x-bailing-signature", "")
    if not hmac.compare_digest(given.encode("latin-1"), expected.encode()):
        raise HTTPException(401, "bad signature")


async def verify_call(request: Request) -> None:
    # request.url is decoded. The hub signed the bytes that it sent.
    path, query = request.scope["raw_path"], request.scope["query_string"]
    fields = [
        fresh_timestamp(request, ticks_per_second=1),
        request.method,
        (path + b"?" + query if query else path).decode("latin-1"),
        hashlib.sha256(await request.body()).hexdigest(),
        request.headers.get("x-bailing-on-behalf-of", ""),
        request.headers.get("x-bailing-job-id", ""),
    ]
    check_signature(request, HUB_SECRET, ".".join(fields).encode("latin-1"))


async def verify_callback(request: Request) -> None:
    timestamp = fresh_timestamp(request, ticks_per_second=1000)
    check_signature(request, CLIENT_TOKEN, f"{timestamp}.".encode() + await request.body())


# The hub sets these headers itself, so the catalog must not offer them as parameters.
HubHeader = Annotated[str, Header(include_in_schema=False)]


async def current_customer(x_bailing_on_behalf_of: HubHeader = "") -> str:
    if x_bailing_on_behalf_of not in CUSTOMERS:
        raise HTTPException(403, "unknown customer")
    return x_bailing_on_behalf_of


Customer = Annotated[str, Depends(current_customer)]


def own_order(order_id: int, customer: str) -> Order:
    order = ORDERS.get(order_id)
    if order is None or order.customer != customer:
        raise HTTPException(404, "no such order")
    return order


def tool(scope: str, risk: str) -> dict[str, Any]:
    """The declaration that makes an operation a tool."""
    capability = {"version": 1, "enabled": True, "scope": scope, "risk": {"level": risk}}
    return {"x-agent-capability": capability | {"subject": {"required": True}}}


orders = APIRouter(prefix="/orders", dependencies=[Depends(verify_call)])
refunds = APIRouter(prefix="/refunds", dependencies=[Depends(verify_call)])
hub = APIRouter(dependencies=[Depends(verify_call)])


@orders.get("", operation_id="order_search", openapi_extra=tool("order.read", "low"))
async def search_orders(customer: Customer, status: Status | None = None, q: str = "") -> Orders:
    own = [order for order in ORDERS.values() if order.customer == customer]
    return Orders(orders=[it for it in own if status in (None, it.status) and q in it.address])


@orders.get("/{order_id}", operation_id="order_get", openapi_extra=tool("order.read", "low"))
async def get_order(order_id: int, customer: Customer) -> Order:
    return own_order(order_id, customer)


@orders.delete(
    "/{order_id}", operation_id="order_cancel", openapi_extra=tool("order.write", "high")
)
async def cancel_order(order_id: int, customer: Customer) -> Order:
    order = own_order(order_id, customer)
    order.status = "cancelled"
    return order


@refunds.post(
    "", status_code=201, operation_id="refund_create", openapi_extra=tool("refund.write", "high")
)
async def create_refund(
    refund: NewRefund, customer: Customer, x_bailing_idempotency_key: HubHeader = ""
) -> Refund:
    order = own_order(refund.order_id, customer)
    new = Refund(id=f"re_{uuid.uuid4().hex}", **refund.model_dump())
    key = (customer, x_bailing_idempotency_key or new.id)
    if key not in REFUNDS:
        REFUNDS[key] = new
        order.refunded_cents += new.amount_cents
    return REFUNDS[key]


@hub.get("/.well-known/bailing/tools.json")
async def catalog(response: Response) -> dict[str, Any]:
    response.headers["Cache-Control"] = "private, no-store"
    return CATALOG


@hub.post(PROBE_PATH)
async def probe(x_bailing_on_behalf_of: HubHeader = "") -> dict[str, bool]:
    return {"authorized": x_bailing_on_behalf_of in CUSTOMERS}


CATALOG = get_openapi(title="Shop", version="1.0.0", routes=[*orders.routes, *refunds.routes])
CATALOG["x-bailing-authz-probe"] = {"method": "POST", "path": PROBE_PATH}
# BailingHub follows no $ref in a tool's inputs, so the body's schema is written out.
CATALOG["paths"]["/refunds"]["post"]["requestBody"]["content"] = {
    "application/json": {"schema": NewRefund.model_json_schema()}
}

app = FastAPI(openapi_url=None)
app.include_router(hub)
app.include_router(orders)
app.include_router(refunds)


@app.post("/bailing/callback", status_code=204, dependencies=[Depends(verify_callback)])
async def receive_callback(job: Job) -> None:
    JOBS[job.job_id] = job


if __name__ == "__main__":
    uvicorn.run(app, host="127.0.0.1", port=int(os.environ["PORT"]), log_level="warning")
