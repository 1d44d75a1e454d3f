openapi: 3.0.3
info: { title: PHP shop, version: 1.0.0 }
x-bailing-authz-probe: { method: POST, path: /bailing/authz-probe }

paths:
  /api/order/list:
    get:
      operationId: order_list
      summary: List the member's orders
      responses: &responses { "200": { description: A result if `code` is 0 } }
      x-agent-capability: &read { version: 1, enabled: true, scope: order.read, subject: { required: true } }

  /api/order/detail:
    get:
      operationId: order_get
      summary: Get an order
      parameters:
        - { name: order_no, in: query, required: true, schema: { type: string } }
      responses: *responses
      x-agent-capability: *read

  /api/order/address:
    post:
      operationId: address_update
      summary: Change the address of an order
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [order_no, address]
              properties: { order_no: { type: string }, address: { type: string } }
      responses: *responses
      x-agent-capability:
        version: 1
        enabled: true
        scope: order.write
        risk: { level: medium }
        execution: { idempotent: true }
        subject: { required: true }

  /api/order/refund:
    post:
      operationId: refund_create
      summary: Refund a part of an order
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [order_no, amount_cents]
              properties: { order_no: { type: string }, amount_cents: { type: integer, minimum: 1 } }
      responses: *responses
      x-agent-capability:
        version: 1
        enabled: true
        scope: refund.write
        risk: { level: high }
        subject: { required: true }
