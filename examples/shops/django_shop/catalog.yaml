openapi: 3.0.3
info: { title: Django shop, version: 1.0.0 }
x-bailing-authz-probe: { method: POST, path: /bailing/authz-probe }

paths:
  /products/:
    get:
      operationId: product_list
      summary: List the tenant's products
      responses: { "200": { description: A page of products } }
      x-agent-capability: { version: 1, enabled: true, scope: product.read, subject: { required: true } }

  /orders/:
    get:
      operationId: order_list
      summary: List the member's orders
      parameters:
        - { name: status, in: query, schema: { type: string, enum: [paid, cancelled] } }
        - { name: page, in: query, schema: { type: integer, minimum: 1 } }
      responses: { "200": { description: A page of orders } }
      x-agent-capability: &read { version: 1, enabled: true, scope: order.read, subject: { required: true } }

  /orders/{id}/:
    get:
      operationId: order_get
      summary: Get an order
      parameters:
        - &id { name: id, in: path, required: true, schema: { type: integer } }
      responses: { "200": { description: The order } }
      x-agent-capability: *read

  /orders/search/:
    post:
      operationId: order_search
      summary: Find the member's orders by a part of the address
      requestBody:
        required: true
        content:
          application/json:
            schema: { type: object, required: [text], properties: { text: { type: string } } }
      responses: { "200": { description: The orders } }
      x-agent-capability:
        version: 1
        enabled: true
        scope: order.read
        risk: { level: low }
        execution: { readonly: true }
        subject: { required: true }

  /orders/{id}/cancel/:
    post:
      operationId: order_cancel
      summary: Cancel an order
      parameters: [*id]
      responses: { "200": { description: The order } }
      x-agent-capability:
        version: 1
        enabled: true
        scope: order.write
        risk: { level: high }
        execution: { idempotent: true }
        subject: { required: true }

  /orders/{id}/refunds/:
    post:
      operationId: refund_create
      summary: Refund a part of an order
      parameters: [*id]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [amount_cents]
              properties: { amount_cents: { type: integer, minimum: 1 } }
      responses: { "201": { description: The refund } }
      x-agent-capability:
        version: 1
        enabled: true
        scope: refund.write
        risk: { level: high }
        subject: { required: true }
