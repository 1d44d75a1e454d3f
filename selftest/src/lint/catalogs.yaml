# Catalogs that are wrong in one way, or odd and right. Each is a name, and its changes to a sound catalog.
#
# A change sets the value at a JSON pointer, and null removes it. A pointer may start with GET or POST (the two
# operations), ACC (the declaration of the POST) or BODY (its schema). Each table is named for the rule that must
# object, and then for any other rule that the same defect breaks.

shared:
  - &declared {version: 1, enabled: true, scope: stock.read}
  - &id {name: id, in: path, schema: {type: string}}
  - &stock {operationId: stock, parameters: [{name: sku, in: query, schema: {type: string}}], x-agent-capability: *declared}

declaration:
  no-scope: {ACC/scope: null}
  no-version: {ACC/version: null}
  quoted-version: {ACC/version: '1'}
  quoted-enabled: {ACC/enabled: 'true'}
  quoted-subject: {ACC/subject/required: 'true'}
  wildcard-scope: {ACC/scope: 'refund.*'}
  risk-critical: {ACC/risk/level: critical}
  risk-as-a-string: {ACC/risk: high}
  timeout-too-long: {ACC/execution/timeout_ms: 600001}
  negative-timeout: {ACC/execution/timeout_ms: -1}
  fractional-timeout: {ACC/execution/timeout_ms: 1.5}
  window-in-weeks: {ACC/execution/rate_limit: {count: 5, window: '1w'}}
  window-of-zero: {ACC/execution/rate_limit: {count: 5, window: '0m'}}
  fractional-window: {ACC/execution/rate_limit: {count: 5, window: '1.5m'}}
  condition-on-nothing: {ACC/approval/when: [{param: '', op: exists}]}
  window-in-seconds: {ACC/execution/rate_limit: {count: 5, window: 60}}
  one-condition-without-a-list: {ACC/approval/when: {param: amount, op: exists}}
  unknown-operator: {ACC/approval/when: [{param: amount, op: gt, value: 1}]}
  declaration-is-true: {ACC: true}
  declaration-by-reference: {ACC: {$ref: '#/components/x-capabilities/refund'}}

declaration, as a warning:
  php-empty-object: {ACC/risk: []}

version:
  version-2: {ACC/version: 2}
  version-0: {ACC/version: 0}

placement:
  on-the-root: {/x-agent-capability: *declared}
  on-the-path: {/paths/~1refunds/x-agent-capability: *declared}
  among-the-schemas: {/components/schemas/x-agent-capability: *declared}
  under-a-misspelt-method: {/paths/~1stock/gett/x-agent-capability: *declared}
  in-a-webhook: {/webhooks/stock/post/x-agent-capability: *declared}
  plural-key: {/paths/~1stock/get/x-agent-capabilities: [*declared]}
  key-with-underscores: {/paths/~1stock/get/x_agent_capability: *declared}
  key-in-capitals: {/paths/~1stock/get/X-Agent-Capability: *declared}
  key-without-x: {/paths/~1stock/get/agent-capability: *declared}
  misspelt-key: {/paths/~1stock/get/x-agent-capabilty: *declared}
  abbreviated-key: {/paths/~1stock/get/x-acc: *declared}
  only-in-a-response: {GET/x-agent-capability: null, GET/responses/default/x-agent-capability: *declared}

placement, as a warning:
  indented-into-a-response: {GET/responses/default/x-agent-capability: *declared}
  directly-under-responses: {GET/responses/x-agent-capability: *declared}
  among-the-properties: {BODY/properties/x-agent-capability: {<<: *declared, type: string}}
  misspelt-under-responses: {GET/responses/x-agent-capabilty: *declared}
  in-the-schema-of-a-property-named-example: {BODY/properties/example: {type: string, x-agent-capability: *declared}}

approval:
  condition-on-a-misspelt-parameter: {ACC/approval/when: [{param: amuont, op: '>', value: 500}]}
  condition-on-an-undeclared-property: {ACC/approval/when: [{param: payee.country, op: '==', value: DE}]}
  quoted-threshold: {ACC/approval/when: [{param: amount, op: '>', value: '500'}]}
  orders-a-string: {ACC/approval/when: [{param: reason, op: '>=', value: 5}]}
  equals-another-type: {ACC/approval/when: [{param: payee.age, op: '==', value: 1.5}]}
  no-value: {ACC/approval/when: [{param: amount, op: '!='}]}
  in-without-an-array: {ACC/approval/when: [{param: reason, op: in, value: fraud}]}
  in-with-another-type: {ACC/approval/when: [{param: amount, op: in, value: [1, '2']}]}
  number-contains: {ACC/approval/when: [{param: amount, op: contains, value: 9}]}
  contains-another-type: {ACC/approval/when: [{param: tags, op: contains, value: 9}]}
  condition-on-two-locations:
    POST/parameters: [{name: amount, in: query, schema: {type: number}}]
    ACC/approval/when: [{param: amount, op: exists}]
  orders-a-number-or-string: {BODY/properties/amount/type: [number, string], ACC/approval/when: [{param: amount, op: '>', value: 500}]}
  condition-on-an-untyped-property: {BODY/properties/amount: {}, ACC/approval/when: [{param: amount, op: '==', value: 500}]}
  orders-a-shared-string:
    /x-types: {Amount: {type: string}}
    BODY/properties/amount: {$ref: '#/x-types/Amount'}
    ACC/approval/when: [{param: amount, op: '>', value: 500}]
  orders-a-string-in-a-list:
    /x-types: [{type: number}, {type: string}]
    BODY/properties/amount: {$ref: '#/x-types/1'}
    ACC/approval/when: [{param: amount, op: '>', value: 500}]

unknown-field:
  transposed-field: {ACC/approval/requried: true}
  capitalized-field: {ACC/Risk/level: high}
  field-with-a-missing-letter: {ACC/approval/when: [{param: reason, op: exists, labl: Reason}]}
  camel-case-field: {ACC/execution/timeoutMs: 500}

unique-name:
  copied-operation-id: {POST/operationId: order_get}

unique-name and hub-skips:
  derived-names-collide:
    /paths: {/stock-level: {get: {x-agent-capability: *declared}}, /stock_level: {get: {x-agent-capability: *declared}}}

has-tools:
  no-paths-at-all: {/paths: {}}
  no-declarations: {GET/x-agent-capability: null, ACC: null}
  all-disabled-or-deprecated: {GET/deprecated: true, ACC/enabled: false}

input-schema:
  required-true-on-a-property: {BODY/properties/reason/required: true}
  quoted-bound: {BODY/properties/reason/maxLength: '80'}
  pattern-for-python: {BODY/properties/reason/pattern: '(?P<code>[A-Z]+)'}
  enum-as-a-string: {BODY/properties/tags/items/enum: 'new,old'}
  bound-of-3-0-in-3-1: {BODY/properties/amount/exclusiveMinimum: true}
  types-of-3-1-in-3-0: {/openapi: 3.0.3, BODY/properties/reason/type: [string, 'null']}
  php-empty-properties: {BODY: {type: object, properties: []}}
  php-empty-items: {BODY/properties/tags/items: []}

input-schema and hub-skips:
  undeclared-placeholder: {GET/parameters: null}
  placeholder-in-the-query: {GET/parameters: [{name: id, in: query, schema: {type: string}}]}
  write-without-inputs: {POST/requestBody: null}
  dangling-parameter: {GET/parameters: [{$ref: '#/components/parameters/Id'}]}
  dangling-property: {BODY/properties/tags/items: {$ref: '#/components/schemas/Tag'}}
  reference-cycle: {POST/requestBody: {$ref: '#/paths/~1refunds/post/requestBody'}}
  dangling-branch: {BODY/properties/reason/anyOf: [{minLength: 1}, {$ref: '#/components/schemas/Tag'}]}
  dangling-additional-property: {BODY/additionalProperties: {$ref: '#/components/schemas/Tag'}}
  dangling-property-name: {BODY/propertyNames: {$ref: '#/components/schemas/Tag'}}
  shared-schema-that-does-not-compile: {/x-tag: {type: str}, BODY/properties/tags/items: {$ref: '#/x-tag'}}
  dangling-anchor: {BODY/properties/tags/items: {$ref: '#tag'}}
  type-int: {BODY/properties/amount/type: int}
  type-of-a-parameter: {GET/parameters: [{name: id, in: path, schema: {type: String}}]}
  type-in-place-of-a-schema: {BODY/properties/reason: string}

reserved-header:
  reserved-header-with-underscores: {POST/parameters: [{name: x_bailing_job_id, in: header, schema: {type: string}}]}

reserved-header and hub-skips:
  subject-as-a-parameter: {GET/parameters: [*id, {name: X-Bailing-On-Behalf-Of, in: header, schema: {type: string}}]}

risk:
  low-write: {ACC/risk/level: low}
  unguarded-delete:
    /paths/~1stock/delete: {<<: *stock, x-agent-capability: {<<: *declared, approval: {required: false, when: []}}}

hub-skips:
  dotted-name: {GET/operationId: order.get}
  name-with-a-leading-digit: {GET/operationId: '2fa_get'}
  no-name: {GET/operationId: null}
  derived-names-differ:
    /paths: {/stock-level: {get: {x-agent-capability: *declared}}, /stock/value: {get: {x-agent-capability: *declared}}}
  space-in-the-path: {'/paths/~1stock level/get': *stock}
  non-ascii-path: {/paths/~1库存/get: *stock}
  path-without-a-slash: {/paths/stock/get: *stock}
  parameters-as-an-object: {POST/parameters: {}}
  required-true-in-the-body: {BODY/required: true}
  required-without-a-property: {BODY/required: [total]}
  cookie-parameter: {GET/parameters: [*id, {name: session, in: cookie, schema: {}}]}
  parameter-without-a-schema: {GET/parameters: [*id, {name: q, in: query, type: string}]}
  path-level-parameter: {/paths/~1refunds/parameters: [{name: q, in: query, schema: {}}]}
  recursive-schema: {BODY/properties/next: {$ref: '#/paths/~1refunds/post/requestBody/content/application~1json/schema'}}
  composed-body: {BODY: {allOf: [{properties: {amount: {type: number}}}]}}
  form-body: {POST/requestBody/content: {multipart/form-data: {schema: {type: object}}}}
  five-minute-window: {ACC/execution/rate_limit: {count: 5, window: '5m'}}
  fraction-for-an-integer: {ACC/approval/when: [{param: payee.age, op: '<', value: 17.5}]}
  json-with-a-charset:
    POST/requestBody/content: {text/plain: {schema: {type: string}}, 'application/json; charset=utf-8': {schema: {type: object, properties: {amount: {type: number}}}}}
    ACC/approval/when: [{param: amount, op: '>', value: 500}]
  merge-patch-body:
    POST/requestBody/content: {text/plain: {schema: {type: string}}, application/merge-patch+json: {schema: {type: object, properties: {amount: {type: number}}}}}
    ACC/approval/when: [{param: amount, op: '>', value: 500}]
  body-of-any-type:
    POST/requestBody/content: {text/plain: {schema: {type: string}}, '*/*': {schema: {type: object, properties: {amount: {type: number}}}}}
    ACC/approval/when: [{param: amount, op: '>', value: 500}]
  null-path: {/paths: {/old: null, /stock: {get: *stock}}}
  path-in-another-file: {/paths/~1stock/$ref: ./stock.yaml}
  chinese-name: {GET/operationId: 查询订单}
  empty-name: {GET/operationId: ''}
  blank-context-tag: {ACC/guidance/context: [' ']}
  parameter-in-the-body: {POST/parameters: [{name: refund, in: body, schema: {type: object}}]}
  one-name-in-two-places: {GET/parameters: [*id, {name: id, in: query, schema: {type: string}}]}
  exploded-array: {POST/parameters: [{name: ids, in: query, schema: {type: array}}]}
  object-in-the-query: {POST/parameters: [{name: filter, in: query, style: deepObject, schema: {type: object}}]}
  body-on-a-get: {GET/requestBody/content/application~1json/schema/properties/q/type: string}
  reference-that-is-partly-written-out: {/x-refund: {properties: {amount: {}, fee: {}}}, BODY/$ref: '#/x-refund'}
  head-request: {/paths/~1stock/head: *stock}
  reference-to-an-anchor: {/x-tag: {$anchor: tag, type: string}, BODY/properties/tags/items: {$ref: '#tag'}}
  wrong-sibling-that-3-0-ignores: {/openapi: 3.0.3, /x-tag: {maxLength: 9}, BODY/properties/reason: {$ref: '#/x-tag', type: str}}
  free-form-object: {BODY/properties/metadata: {type: object}}
  free-form-body: {BODY/additionalProperties: true}
  optional-nested-model: {BODY/properties/address/anyOf: [{type: object, properties: {city: {type: string}}}, {type: 'null'}]}
  authorization-header: {POST/parameters: [{name: Authorization, in: header, schema: {type: string}}]}
  exists-on-an-untyped-property: {BODY/properties/reason: {enum: [a]}, ACC/approval/when: [{param: reason, op: exists}]}

conforming:
  every-operator:
    ACC/approval/when:
      - {param: amount, op: '>', value: 0.5}
      - {param: payee.age, op: '==', value: 18.0}
      - {param: reason, op: in, value: [fraud]}
      - {param: reason, op: contains, value: legal}
      - {param: tags, op: contains, value: vip}
      - {param: payee, op: exists}
  unknown-fields: {ACC/x_future: {risk: any}}
  read-only-post: {ACC/execution/readonly: true}
  delete-with-approval:
    /paths/~1stock/delete: {<<: *stock, x-agent-capability: {<<: *declared, approval: {required: true}}}
  disabled-delete: {/paths/~1stock/delete: {<<: *stock, x-agent-capability: {<<: *declared, enabled: false}}}
  deprecated-twin: {/paths/~1stock/get: {<<: *stock, operationId: order_get, deprecated: true}}
  operation-that-is-no-tool: {'/paths/~1a b~1{c}/delete': {operationId: order_get}}
  declaration-in-an-example: {BODY/example/x-agent-capability: *declared}
  property-named-like-the-key: {BODY/properties/x-agent-capability: {type: object, properties: {}}}
  remark-under-a-near-key: {POST/x-agent-capabilities: 'see the manual'}
  empty-prompt: {ACC/approval/prompt: ''}
  unrelated-extension: {POST/x-feature-flag: *declared}
  references-in-responses: {GET/responses/200: {$ref: 'common.yaml#/Order'}}
  reference-that-is-also-written-out: {/x-refund: {title: Refund, properties: {amount: {}}}, BODY/$ref: '#/x-refund'}
  one-tool-beside-a-disabled-one: {ACC/enabled: false}
  array-joined-with-commas: {POST/parameters: [{name: ids, in: query, explode: false, schema: {type: array}}]}
  hyphen-after-a-class-in-a-pattern: {BODY/properties/reason/pattern: '^[\w-.]+$'}
  property-named-type: {BODY/properties/type: {type: string, default: {type: int}}}
  bounds-of-3-0: {/openapi: 3.0.3, BODY/properties/amount: {type: number, nullable: true, minimum: 0, exclusiveMinimum: true}}
  unused-schema-that-does-not-compile: {/components/schemas/Old/type: int}
  header-that-only-looks-reserved: {POST/parameters: [{name: X-Bailingual, in: header, schema: {type: string}}]}
  reserved-name-in-the-query: {POST/parameters: [{name: x-bailing-job-id, in: query, schema: {type: string}}]}
  exists-with-a-value: {ACC/approval/when: [{param: reason, op: exists, value: true}]}
  empty-summary: {GET/summary: '', GET/description: Gets an order}
  write-that-takes-an-empty-object: {BODY: {type: object, properties: {}}}
  open-nested-object: {BODY/properties/metadata: {type: object, additionalProperties: true}}
  near-miss-fields-that-are-exempt: {ACC/x-risk: 1, ACC/guidance/examples: [{scop: 1}], ACC/owner/requried: true}

# A row of these tables has the changes that give the previous catalog, and those that give the current one.
no-downgrade:
  risk-lowered: {previous: {ACC/risk/level: high, ACC/approval/required: true}, current: {ACC/approval/required: true}}
  default-risk-lowered: {previous: {}, current: {ACC/execution/readonly: true}}
  approval-dropped: {previous: {ACC/approval/required: true}, current: {}}
  approval-made-conditional: {previous: {ACC/approval/required: true}, current: &over-500 {ACC/approval/when: [{param: amount, op: '>', value: 500}]}}
  threshold-raised: {previous: {ACC/approval/when: [{param: amount, op: '>=', value: 500}]}, current: *over-500}
  subject-dropped-in-a-renamed-tool:
    previous: {GET/x-agent-capability/subject/required: true}
    current: {'/paths/~1orders~1{id}': null, '/paths/~1orders~1{key}/get': {operationId: order_read, parameters: [{<<: *id, name: key}], x-agent-capability: {<<: *declared, scope: order.read}}}
  audit-dropped: {previous: {ACC/audit/sensitive: true}, current: {ACC/audit/sensitive: false}}
  new-tool-in-an-old-scope: {previous: {}, current: {/paths/~1stock/get: {<<: *stock, x-agent-capability: {<<: *declared, scope: order.read}}}}
  tool-moved-into-an-old-scope: {previous: {}, current: {ACC/scope: order.read}}

conforming change:
  default-written-out: {previous: {}, current: {ACC/risk/level: medium}}
  approval-replaced-by-high-risk: {previous: {ACC/approval/required: true}, current: {ACC/risk/level: high}}
  threshold-lowered: {previous: {ACC/approval/when: [{param: amount, op: '>', value: 900}]}, current: *over-500}
  tool-renamed: {previous: {}, current: {GET/operationId: order_read}}
  tool-added-and-tool-removed: {previous: {}, current: {/paths/~1refunds: null, /paths/~1stock/get: *stock}}
