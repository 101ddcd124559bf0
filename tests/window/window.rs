//! The real app, driven as a person would: by what the screen says, with clicks and keys.

use std::cell::RefCell;

use serde_json::{Value, json};
use unstuck_testkit::{TestDb, eventually};

use crate::desktop::Desktop;

// Parts of the window, as CSS selectors.
pub const SIDEBAR: &str = ".sidebar";
pub const MAIN: &str = "main";
pub const BANNERS: &str = ".banners";
pub const ALERTS: &str = "[aria-label='Open alerts']";
pub const STATES: &str = "[aria-label=States]";
pub const DETAILS: &str = "[aria-label=Details]";
pub const DIALOG: &str = "[role=dialog]";
pub const OUTCOMES: &str = "[role=log]";

pub const ENTER: &str = "\u{E007}";
pub const CONTROL: &str = "\u{E009}";
pub const SHIFT: &str = "\u{E008}";
pub const TAB: &str = "\u{E004}";
pub const ESCAPE: &str = "\u{E00C}";

const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";

/// `Host` is what it runs in: the desktop app's session, or a browser.
pub struct Window<Host = Desktop> {
    pub desktop: Host,
    http: reqwest::Client,
    session: String,
    /// Printed if the test fails.
    last_seen: RefCell<String>,
}

impl Window {
    pub async fn open(arguments: &[&str], variables: &[(&'static str, &str)]) -> Self {
        let desktop = Desktop::start(variables).await;
        let app = json!({ "application": env!("CARGO_BIN_EXE_unstuck-desktop"), "args": arguments });
        Self::in_session(&desktop.driver.clone(), desktop, json!({ "tauri:options": app })).await
    }

    /// Opens it with a config that holds this database and these sections.
    pub async fn on(db: &TestDb, sections: &str, variables: &[(&'static str, &str)]) -> Self {
        let config = db.folder().join("unstuck.toml");
        std::fs::write(&config, db.config_text(sections)).unwrap();
        Self::open(&["--config", config.to_str().unwrap()], variables).await
    }
}

impl<Host> Window<Host> {
    pub async fn in_session(driver: &str, desktop: Host, capabilities: Value) -> Self {
        let http = reqwest::Client::builder().no_proxy().build().unwrap();
        let mut window =
            Self { session: format!("{driver}/session"), desktop, http, last_seen: RefCell::default() };
        let session = window.post("", json!({ "capabilities": { "alwaysMatch": capabilities } })).await;
        window.session += &format!("/{}", session.unwrap()["sessionId"].as_str().unwrap());
        window
    }

    pub async fn text(&self, part: &str) -> String {
        let script =
            "return [arguments[0], 'body'].map((part) => document.querySelector(part)?.innerText ?? '')";
        let texts = self.run(script, json!([part])).await.unwrap_or_default();
        let tidy =
            |text: &Value| text.as_str().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
        self.last_seen.replace(tidy(&texts[1]));
        tidy(&texts[0])
    }

    /// Waits until a part of the window shows the text. Any white space counts as one space.
    pub async fn sees(&self, part: &str, expected: &str) {
        let shown = async || self.text(part).await.contains(expected).then_some(());
        eventually(&format!("`{expected}` in {part}"), shown).await;
    }

    pub async fn no_longer_sees(&self, part: &str, expected: &str) {
        let gone = async || (!self.text(part).await.contains(expected)).then_some(());
        eventually(&format!("`{expected}` to leave {part}"), gone).await;
    }

    /// Clicks the first control in a part of the window whose text starts with `name`.
    pub async fn click(&self, part: &str, name: &str) {
        let script = "const [part, name] = arguments;
            return [...document.querySelectorAll(`${part} :is(a, button, label, summary):not(:disabled)`)]
                .find((control) => (control.innerText.trim() || control.ariaLabel || '').startsWith(name))";
        self.click_found(script, json!([part, name])).await;
    }

    /// Clicks a control that has no text.
    pub async fn click_on(&self, selector: &str) {
        self.click_found("return document.querySelector(arguments[0])", json!([selector])).await;
    }

    async fn click_found(&self, script: &str, arguments: Value) {
        eventually(&format!("{arguments} to take a click"), async || {
            self.text(MAIN).await;
            let control = self.run(script, arguments.clone()).await.ok()?;
            self.post(&format!("/element/{}/click", control[ELEMENT].as_str()?), json!({})).await.ok()
        })
        .await;
    }

    /// Types wherever the focus is.
    pub async fn press(&self, keys: &str) {
        let strokes =
            keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|way| json!({ "type": way, "value": key })));
        let keyboard = json!({ "type": "key", "id": "keyboard", "actions": strokes.collect::<Vec<_>>() });
        self.post("/actions", json!({ "actions": [keyboard] })).await.unwrap();
    }

    /// Presses Ctrl+W. The app may be gone before WebDriver answers.
    pub async fn close(&self) {
        let script = "dispatchEvent(new KeyboardEvent('keydown', { key: 'w', ctrlKey: true }))";
        let _ = self.run(script, json!([])).await;
    }

    /// Does something while a modifier key is down.
    pub async fn holding(&self, modifier: &str, act: impl Future<Output = ()>) {
        let stroke = async |way| {
            let keyboard =
                json!({ "type": "key", "id": "keyboard", "actions": [{ "type": way, "value": modifier }] });
            self.post("/actions", json!({ "actions": [keyboard] })).await.unwrap();
        };
        stroke("keyDown").await;
        act.await;
        stroke("keyUp").await;
    }

    /// Sets the size of the window, and waits until the page has it.
    pub async fn resize(&self, width: u32, height: u32) {
        self.post("/window/rect", json!({ "width": width, "height": height })).await.unwrap();
        let resized =
            async || self.run("return innerWidth", json!([])).await.ok().filter(|now| *now == width);
        eventually("the window to change its size", resized).await;
    }

    /// Types into the field that has, or is about to get, the focus.
    pub async fn fill(&self, text: &str) {
        let field = eventually("a field to get the focus", async || {
            let focused = self.run("return document.querySelector('input:focus')", json!([])).await.ok()?;
            focused[ELEMENT].as_str().map(str::to_owned)
        });
        self.post(&format!("/element/{}/value", field.await), json!({ "text": text })).await.unwrap();
    }

    /// Replaces what the field with this label holds.
    pub async fn set(&self, label: &str, text: &str) {
        let script = "const field = [...document.querySelectorAll('label')]
                .find((label) => label.innerText.startsWith(arguments[0]))?.control;
            field?.focus(); field?.select(); return Boolean(field)";
        eventually(&format!("a field labelled `{label}`"), async || {
            self.text(MAIN).await;
            self.run(script, json!([label])).await.ok().filter(|found| *found == true)
        })
        .await;
        self.fill(text).await;
    }

    /// Pastes into the field that has the focus, and gives what it then holds.
    pub async fn paste(&self) -> String {
        self.fill(&format!("{CONTROL}v")).await;
        let value = self.run("return document.activeElement.value", json!([])).await.unwrap();
        value.as_str().unwrap().into()
    }

    /// Gives the open confirmation its reason, and sends the command.
    pub async fn confirm(&self, reason: &str) {
        self.sees(DIALOG, "Reason").await;
        self.fill(&format!("{reason}{ENTER}")).await;
    }

    pub async fn run(&self, script: &str, arguments: Value) -> Result<Value, String> {
        self.post("/execute/sync", json!({ "script": script, "args": arguments })).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Result<Value, String> {
        let request = self.http.post(format!("{}{path}", self.session)).json(&body);
        let reply = request.send().await.map_err(|error| error.to_string())?;
        let succeeded = reply.status().is_success();
        let value = reply.json::<Value>().await.map_err(|error| error.to_string())?["value"].take();
        if succeeded { Ok(value) } else { Err(value.to_string()) }
    }
}

impl<Host> Drop for Window<Host> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- the window showed ---\n{}", self.last_seen.borrow());
        }
    }
}
