//! The desktop app as a window onto a team server.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use unstuck_testkit::{Engine, TestDb, free_port};

use crate::window::{BANNERS, DIALOG, ENTER, MAIN, SIDEBAR, Window};

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_servers_alerts_reach_the_desktop_and_so_does_its_silence() {
    let db = TestDb::new(Engine::Postgres).await;
    let config = db.folder().join("unstuck.toml");
    let destination = format!(
        "[[destination]]\nname = 'invoicing'\ntopics = ['*']\nurl = 'http://127.0.0.1:{}'",
        free_port()
    );
    std::fs::write(&config, db.config_text(&format!("[alerts]\ndestination_down_for = '1s'\n{destination}")))
        .unwrap();
    let unstuck = |arguments: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_unstuck"));
        command.env_clear().arg("--json").arg("--config").arg(&config).args(arguments);
        command
    };
    let new_token = |name| {
        let made = unstuck(&["token", "create", name, "--role", "admin"]).output().unwrap();
        serde_json::from_slice::<Value>(&made.stdout).unwrap()["token"].as_str().unwrap().to_owned()
    };
    let (address, token) = (format!("127.0.0.1:{}", free_port()), new_token("ada"));
    let serve = || {
        let mut server = Server(
            unstuck(&["serve", "--listen", &address])
                .stdout(Stdio::piped())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        );
        assert!(BufReader::new(server.0.stdout.as_mut().unwrap()).lines().next().is_some());
        server
    };
    let server = serve();
    let mut window = Window::open(&[], &[]).await;
    window.desktop.start_keychain().await;

    window.click(MAIN, "Connect to a team server").await;
    window.fill("Team").await;
    window.set("Server address", &format!("http://{address}")).await;
    window.set("Token", &format!("wrong{ENTER}")).await;
    window.sees(MAIN, "Ask an admin").await;
    window.set("Token", &format!("{token}{ENTER}")).await;
    window.sees(MAIN, "as ada, with the role admin").await;
    window.click(MAIN, "Save and open").await;
    window.sees(SIDEBAR, "ada").await;
    assert!(
        !std::fs::read_to_string(window.desktop.file("unstuck/profiles/team.toml")).unwrap().contains(&token)
    );

    db.publish_many("order.paid", "'key' || i", 20).await;
    window.desktop.notified("invoicing").await;
    window.click(SIDEBAR, "Outbox").await;
    window.click(MAIN, "Pause").await;
    window.sees(DIALOG, "PRODUCTION").await;
    window.confirm("Down").await;
    window.sees(MAIN, "Paused").await;
    assert_eq!(db.number("SELECT count(*) FROM unstuck_commands WHERE actor = 'ada'").await, 1);

    drop(server);
    window.sees(BANNERS, "The server is silent").await;
    window.sees(BANNERS, "Not live").await;
    window.desktop.notified("The server is silent").await;
    assert!(unstuck(&["token", "revoke", "ada"]).output().unwrap().status.success());
    let _server = serve();
    window.sees(BANNERS, "The server refuses your token").await;
    window.click(SIDEBAR, "Settings").await;
    window.set("Token", &format!("{}{ENTER}", new_token("grace"))).await;
    window.sees(SIDEBAR, "grace").await;
    window.no_longer_sees(BANNERS, "server").await;
}
