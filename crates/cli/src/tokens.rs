use secrecy::ExposeSecret;
use serde::Serialize;
use unstuck_core::Result;
use unstuck_core::api::Caller;
use unstuck_core::config::Config;
use unstuck_core::store::Store;
use unstuck_core::team::TeamRole;
use unstuck_core::team::tokens::{self, Token};

use crate::output::{Output, table};

#[derive(clap::Subcommand)]
pub enum Tokens {
    /// Make a token, and print it this once
    Create {
        /// Its person or application, as the audit log will name them
        name: String,
        /// viewer, support, on-call, admin or service
        #[arg(long, value_parser = role)]
        role: TeamRole,
    },
    /// List the tokens, without their secrets
    List,
    /// Stop a token from working, at once and on every server
    Revoke {
        /// A token's id, or a name for all of that name's tokens
        id_or_name: String,
    },
}

fn role(text: &str) -> Result<TeamRole> {
    text.trim().to_lowercase().replace([' ', '_'], "-").replace("oncall", "on-call").parse()
}

#[derive(Serialize)]
pub struct Created {
    #[serde(flatten)]
    pub about: Token,
    pub token: String,
}

pub async fn create(store: &Store, name: &str, role: TeamRole) -> Result<Created> {
    let (about, secret) = tokens::create(store, &Caller::local().actor, name, role).await?;
    Ok(Created { about, token: secret.expose_secret().into() })
}

pub async fn run(config: &Config, command: Tokens, output: Output) -> Result<()> {
    let store = Store::lazy(config.database()?)?;
    store.prepare().await?;
    match command {
        Tokens::Create { name, role } => {
            let created = create(&store, &name, role).await?;
            let Token { id, name, .. } = &created.about;
            output.remark(&format!("Token {id}, for {name} as {role}. It cannot be shown again."));
            output.print(&created, |created| created.token.clone());
        }
        Tokens::List => output.print(&tokens::list(&mut store.read().await?).await?[..], in_a_table),
        Tokens::Revoke { id_or_name } => {
            output.print(&tokens::revoke(&store, &Caller::local().actor, &id_or_name).await?[..], in_a_table);
        }
    }
    Ok(())
}

fn in_a_table(tokens: &[Token]) -> String {
    let rows = tokens.iter().cloned().map(|token| {
        let revoked = token.revoked_at.zip(token.revoked_by).map(|(at, by)| format!("{at} by {by}"));
        let created = format!("{} by {}", token.created_at, token.created_by);
        [token.id, token.name, token.role.to_string(), token.state, created, revoked.unwrap_or_default()]
    });
    table(["ID", "NAME", "ROLE", "STATE", "CREATED", "REVOKED"], rows)
}
