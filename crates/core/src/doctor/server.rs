use serde_json::json;

use super::Check;
use crate::ErrorCode;
use crate::remote::Remote;

const SERVER: &str = "Server";

pub async fn check(remote: crate::Result<Remote>) -> Check {
    let remote = match remote {
        Ok(remote) => remote,
        Err(error) => return Check::failed(SERVER, "It cannot be asked.", error.message),
    };
    match remote.ask(&json!({ "type": "whoami" })).await {
        Ok(answer) => {
            let [name, role] =
                ["name", "role"].map(|field| answer["data"][field].as_str().unwrap_or("unknown"));
            Check::passed(
                SERVER,
                format!("Signed in to {} as {name}, with the role {role}.", remote.address()),
            )
        }
        Err(error) if matches!(error.code, ErrorCode::SignedOut | ErrorCode::Forbidden) => Check::failed(
            SERVER,
            error.message,
            "Ask an admin for a personal token: `unstuck token create` makes one.",
        ),
        Err(error) => Check::failed(
            SERVER,
            error.message,
            "Check the address, that `unstuck serve` is running there, and any VPN that it needs.",
        ),
    }
}
