# Connector definitions that are wrong in one way, or odd and right. Each is a name, and its changes to a sound
# definition. A change sets the value at a JSON pointer, and null removes it. Each table is named for its rule.

valid:
  get: {/method: GET}
  side-effect: {/side_effect: write}
  bearer-token: {/auth_type: bearer}
  hmac-v1: {/auth_version: v1}
  no-key-id: {/hmac_key_id: null}
  numeric-key-id: {/hmac_key_id: 1}
  empty-key-id: {/hmac_key_id: ''}
  key-id-with-a-line-break: {/hmac_key_id: "current\nprevious"}
  no-url: {/url: null}
  no-output-schema: {/output_schema: null}
  unknown-type: {/input_schema/properties/sku/type: str}
  remote-reference: {/input_schema/properties/sku: {$ref: 'http://127.0.0.1:9/sku.json'}}

url:
  plain-http: {/url: 'http://tools.example.com/stock'}
  query: {/url: 'https://tools.example.com/stock?tenant=1'}
  credentials: {/url: 'https://admin:hunter2@tools.example.com/stock'}
  user-name: {/url: 'https://token@tools.example.com/stock'}
  relative-url: {/url: /stock}
  localhost: {/url: 'https://localhost:8443/stock'}
  private-address: {/url: 'https://10.0.0.7/stock'}
  link-local-address: {/url: 'https://169.254.0.7/stock'}
  decimal-loopback: {/url: 'https://2130706433/stock'}
  mapped-loopback: {/url: 'https://[::ffff:127.0.0.1]/stock'}

closed-schemas:
  open-input: {/input_schema/additionalProperties: null}
  open-output: {/output_schema/additionalProperties: true}
  open-nested-object: {/input_schema/properties/filter: {type: object}}
  untyped-property: {/output_schema/properties/data: {}}
  open-items: {/output_schema/properties/rows: {type: array, items: {type: object}}}
  open-or-null: {/input_schema/properties/filter: {type: [object, 'null']}}
  open-unused-definition: {/input_schema/$defs/filter: {type: object}}
  open-property-in-a-branch:
    /output_schema: {oneOf: [{type: object, additionalProperties: false, properties: {data: {}}}]}
  open-branch: {/output_schema: {anyOf: [{type: object, additionalProperties: false, properties: {}}, {type: object}]}}

conforming:
  closed-by-reference:
    /input_schema: {$ref: '#/$defs/in', $defs: {in: {type: object, additionalProperties: false, properties: {}}}}
  closed-by-unevaluated: {/input_schema: {allOf: [{required: []}], unevaluatedProperties: false}}
  closed-by-composition:
    /input_schema: {allOf: [{type: object, additionalProperties: false, properties: {sku: {type: string}}}, {properties: {sku: {minLength: 1}}}]}
  closed-in-each-branch:
    /output_schema: {oneOf: [{type: object, additionalProperties: false, properties: {}}, {type: 'null'}]}
  no-object-admitted: {/output_schema/properties: {note: {type: [string, 'null']}, level: {enum: [low]}, kind: {const: 1}}}
  draft-7: {/input_schema/$schema: 'http://json-schema.org/draft-07/schema#'}
  port-and-encoded-path: {/url: 'https://tools.example.com:8443/a%3Fb@c'}
  unknown-field: {/owner: {team: stock}}
