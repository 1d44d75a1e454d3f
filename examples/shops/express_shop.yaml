openapi: 3.0.3
info: { title: Shop, version: 1.0.0 }
x-bailing-authz-probe: { method: POST, path: /bailing/authz-probe }

paths:
  /orders:
    get:
      operationId: order_search
      summary: Find the customer's orders
      parameters:
        - { name: status, in: query, schema: { type: string, enum: [paid, shipped, cancelled] } }
        - { name: q, in: query, description: A part of the address, schema: { type: string } }
      responses:
        "200":
          description: The orders
          content:
            application/json:
              schema:
                type: object
                required: [orders]
                properties:
                  orders: { type: array, items: { $ref: "#/components/schemas/Order" } }
      x-agent-capability: &read
        version: 1
        enabled: true
        scope: order.read
        subject: { required: true }

  /orders/{order_id}:
    get:
      operationId: order_get
      summary: Get an order
      parameters:
        - &order_id { name: order_id, in: path, required: true, schema: { type: integer } }
      responses:
        "200": { $ref: "#/components/responses/Order" }
      x-agent-capability: *read
    delete:
      operationId: order_cancel
      summary: Cancel an order
      parameters: [*order_id]
      responses:
        "200": { $ref: "#/components/responses/Order" }
      x-agent-capability:
        version: 1
        enabled: true
        scope: order.write
        risk: { level: high }
        subject: { required: true }

  /refunds:
    post:
      operationId: refund_create
      summary: Refund a part of an order
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [order_id, amount_cents]
              properties:
                order_id: { type: integer }
                amount_cents: { type: integer, minimum: 1 }
      responses:
        "201": { description: The refund }
      x-agent-capability:
        version: 1
        enabled: true
        scope: refund.write
        risk: { level: high }
        subject: { required: true }

components:
  responses:
    Order:
      description: The order
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Order" }
  schemas:
    Order:
      type: object
      required: [id, customer, status, total_cents, address]
      properties:
        id: { type: integer }
        customer: { type: string }
        status: { type: string, enum: [paid, shipped, cancelled] }
        total_cents: { type: integer }
        address: { type: string }
        refunded_cents: { type: integer }
