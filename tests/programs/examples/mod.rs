//! The programs in `examples/`, against the real `unstuck`, PostgreSQL and the Stripe simulator.

/// Runs each named `async fn(Language)` once for each language.
macro_rules! in_both_languages {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use crate::examples::Language;

            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn python() {
                super::$test(Language::Python).await;
            }

            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn typescript() {
                super::$test(Language::TypeScript).await;
            }
        }
    )*};
}

mod checkout;
mod client;
mod receiver;

use std::path::Path;

use tokio::process::Command;
use unstuck_testkit::{Engine, TestDb, eventually};

use crate::support::Process;

const WEBHOOK_SECRET: &str = "whsec_c2VjcmV0IG9mIHRoZSBleGFtcGxlcw==";

#[derive(Clone, Copy)]
enum Language {
    Python,
    TypeScript,
}

impl Language {
    fn command(self, example: &str) -> Command {
        let root = Path::new(env!("CARGO_MANIFEST_DIR"));
        let (program, folder, arguments) = match self {
            Self::Python => {
                (root.join("target/test-tools/venv/bin/python"), "python", format!("{example}.py"))
            }
            Self::TypeScript => ("node".into(), "typescript", format!("--import tsx {example}.ts")),
        };
        let mut command = Command::new(program);
        command.current_dir(root.join("examples").join(folder)).args(arguments.split(' '));
        // Keeps any proxy setting from sending the requests elsewhere.
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).kill_on_drop(true);
        command
    }

    /// Gives its address too.
    async fn serve(self, example: &str, db: &TestDb, variables: &[(&str, &str)]) -> (Process, String) {
        let mut command = self.command(example);
        command.env("PORT", "0").env("DATABASE_URL", &db.url).envs(variables.iter().copied());
        command.stdout(std::process::Stdio::null());
        let process = Process::start(command, db.folder());
        let announced =
            async || Some(process.log().split_once("Running on ")?.1.split_once('\n')?.0.to_owned());
        let address = eventually(&format!("{example} to listen"), announced).await;
        (process, address)
    }
}

async fn shop_database() -> TestDb {
    let db = TestDb::new(Engine::Postgres).await;
    let tables = include_str!("../../../examples/shop.sql");
    let psql = Command::new("psql").args(["-Xq", &db.url, "-c", tables]).status();
    assert!(psql.await.unwrap().success());
    db
}

/// The examples' own config, with loopback in place of its addresses.
fn config(db: &TestDb, receiver: &str, stripe: &str) -> String {
    let text = include_str!("../../../examples/unstuck.toml")
        .replace("postgres://ops@localhost/shop", &db.url)
        .replace("http://127.0.0.1:8001", receiver)
        .replace("[stripe]", &format!("[stripe]\nbase_url = '{stripe}'\nsweep_every = '1s'"));
    assert!([&db.url, receiver, stripe].iter().all(|address| text.contains(address)));
    text
}

fn http() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().build().unwrap()
}
