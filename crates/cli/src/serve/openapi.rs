//! `/openapi.json`, from the routes' table and the types that the server parses.

use std::sync::LazyLock;

use axum::Json;
use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};
use unstuck_core::Error;
use unstuck_core::api::Request;
use unstuck_core::api::application::Receipt;
use unstuck_core::team::idempotency::KEYS_LAST;
use unstuck_core::time::in_words;

use super::application::{Endpoint, LONGEST_KEY, ORDER, WRITES};

const REFUSALS: [(u16, &str); 10] = [
    (400, "The request is not valid, or lacks its Idempotency-Key"),
    (401, "The token is missing, unknown or revoked"),
    (403, "The token's role does not allow it"),
    (404, "There is no such item"),
    (408, "The body did not arrive within 10 seconds"),
    (409, "It does not fit the item's state, or, with Retry-After, a request with this key is still running"),
    (413, "The body is larger than 1 MiB"),
    (422, "The Idempotency-Key was used for another request"),
    (429, "Too many requests"),
    (503, "The database did not answer. Send the same request again"),
];

pub async fn document() -> Json<&'static Value> {
    static DOCUMENT: LazyLock<Value> = LazyLock::new(build);
    Json(&DOCUMENT)
}

fn build() -> Value {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into());
    let types = &mut settings.into_generator();
    let mut paths = Map::new();
    for endpoint in &WRITES {
        paths.insert(endpoint.path.into(), json!({ "post": write(endpoint, types) }));
    }
    let receipt = types.subschema_for::<Receipt>().to_value();
    let order = operation("get_order", "Read an order's state", ORDER, 200, receipt, types);
    paths.insert(ORDER.into(), json!({ "get": order }));

    let answer = json!({ "type": "object", "required": ["type", "data"], "properties": { "type": { "type": "string" }, "data": {} } });
    let mut ask = operation(
        "ask",
        "Any of the window's requests. A command carries its own key",
        "/api",
        200,
        answer,
        types,
    );
    ask["requestBody"] =
        json!({ "required": true, "content": as_json(types.subschema_for::<Request>().to_value()) });
    paths.insert("/api".into(), json!({ "post": ask }));
    json!({
        "openapi": "3.1.0",
        "info": { "title": "Unstuck", "version": env!("CARGO_PKG_VERSION") },
        "security": [{ "token": [] }],
        "paths": paths,
        "components": {
            "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
            "schemas": types.take_definitions(true),
        },
    })
}

fn write(endpoint: &Endpoint, types: &mut SchemaGenerator) -> Value {
    let Endpoint { name, summary, path, success, .. } = endpoint;
    let receipt = types.subschema_for::<Receipt>().to_value();
    let mut write = operation(name, summary, path, success.as_u16(), receipt, types);
    let description = format!(
        "The same key again gives the first reply and has no further effect, for {}. A refused write leaves its key unused.",
        in_words(KEYS_LAST)
    );
    write["parameters"].as_array_mut().expect("it is a list").push(json!({
        "name": "Idempotency-Key", "in": "header", "required": true, "description": description,
        "schema": { "type": "string", "pattern": "^[!-~]+$", "maxLength": LONGEST_KEY },
    }));
    if let Some(body) = endpoint.body {
        write["requestBody"] = json!({ "required": true, "content": as_json(body(types).to_value()) });
    }
    write
}

fn operation(
    name: &str,
    summary: &str,
    path: &str,
    success: u16,
    reply: Value,
    types: &mut SchemaGenerator,
) -> Value {
    let parameters = path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
    let parameters: Vec<_> = parameters
        .map(|name| json!({ "name": name, "in": "path", "required": true, "schema": { "type": "string", "minLength": 1 } }))
        .collect();
    let error = types.subschema_for::<Error>().to_value();
    let refusals = REFUSALS.map(|(status, meaning)| (status, meaning, error.clone()));
    let responses: Map<_, _> = [(success, "Done", reply)]
        .into_iter()
        .chain(refusals)
        .map(|(status, meaning, schema)| {
            (status.to_string(), json!({ "description": meaning, "content": as_json(schema) }))
        })
        .collect();
    json!({ "operationId": name, "summary": summary, "parameters": parameters, "responses": responses })
}

fn as_json(schema: Value) -> Value {
    json!({ "application/json": { "schema": schema } })
}
