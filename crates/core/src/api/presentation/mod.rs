//! Fits an answer to the role of whoever asked. It works on the JSON, so it reaches items wherever they nest.

mod viewer;

use serde_json::{Map, Value};

use super::approvals::Approvals;
use super::{Caller, Response};
use crate::item::{Kind, Verb};
use crate::team::TeamRole;
use crate::{Error, ErrorCode, Result};

type Object = Map<String, Value>;

pub(super) fn fit(caller: &Caller, answer: Result<Response>) -> Result<Response> {
    match answer {
        // A fault may quote the row that caused it.
        Err(error) if error.code == ErrorCode::Fault && !caller.role.is_operator() => {
            tracing::error!("{error}");
            Err(Error::fault("Something went wrong. The server's log has the cause."))
        }
        Ok(response) if caller.approvals.is_some() => {
            let mut json = serde_json::to_value(response)?;
            let kind = json["type"].as_str().and_then(kind_under);
            visit(&mut json, kind, caller);
            Ok(Response::Fitted(json))
        }
        answer => answer,
    }
}

pub(super) fn visit(value: &mut Value, kind: Option<Kind>, caller: &Caller) {
    match value {
        Value::Array(values) => values.iter_mut().for_each(|value| visit(value, kind, caller)),
        Value::Object(object) => {
            let kind = word(object.get("kind")).or(kind);
            limit_actions(object, kind, caller);
            if !caller.role.is_operator() {
                viewer::redact(object, kind);
            }
            for (name, value) in object {
                let inner = if matches!(name.as_str(), "data" | "facts") { kind } else { kind_under(name) };
                visit(value, inner, caller);
            }
        }
        _ => {}
    }
}

/// An item that nests in another answer does not name its kind. One that is missing here loses its actions.
fn kind_under(field: &str) -> Option<Kind> {
    Some(match field {
        "runs" | "latest_run" | "trigger" => Kind::Run,
        "activity" => Kind::Activity,
        "destinations" => Kind::Destination,
        "orders" => Kind::Order,
        "payments" | "related" | "earlier" | "later" | "stays" | "extra" => Kind::Payment,
        "system" => Kind::System,
        "findings" => Kind::Finding,
        "alerts" | "local_alerts" => Kind::Alert,
        _ => return None,
    })
}

/// The window holds no rules, so what the role lacks comes back off, with the reason.
fn limit_actions(object: &mut Object, kind: Option<Kind>, caller: &Caller) {
    let fact = |name: &str| object.get("facts")?.get(name);
    let behind: Option<(Verb, Kind)> = word(fact("verb")).zip(word(fact("kind")));
    let is_own = fact("asked_by").is_some_and(|name| *name == *caller.actor);
    let actions = object.iter_mut().flat_map(|(name, value)| match (name.as_str(), value) {
        ("actions", Value::Array(actions)) => actions.as_mut_slice(),
        ("action" | "recommended", action @ Value::Object(_)) => std::slice::from_mut(action),
        _ => &mut [],
    });
    for action in actions {
        let Some(verb) = word::<Verb>(action.get("verb")) else { continue };
        let allows = |role: TeamRole| {
            let on_item = kind.map_or(role == TeamRole::Admin, |kind| role.may(verb, kind));
            on_item && behind.is_none_or(|(verb, kind)| role.may(verb, kind))
        };
        let why = match allows(caller.role) {
            false => caller.role.refusal(allows),
            true if is_own && verb == Verb::Approve && action["allowed"] == true => {
                Approvals::NOT_YOUR_OWN.into()
            }
            true => continue,
        };
        action["allowed"] = false.into();
        action["recommended"] = false.into();
        action["explanation"] = why.into();
    }
}

fn word<T: serde::de::DeserializeOwned>(value: Option<&Value>) -> Option<T> {
    T::deserialize(value?).ok()
}
