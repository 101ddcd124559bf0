//! Every screen in the smallest window, in both themes, as axe-core judges it.

use serde_json::{Value, json};
use unstuck_testkit::eventually;

use crate::window::{DETAILS, DIALOG, ESCAPE, MAIN, SIDEBAR, STATES, Window};

/// Only colours differ in the dark, so only they are checked again there.
const AUDIT: &str = "window.audited = null;
    const audit = async (theme, options) => {
        document.documentElement.dataset.theme = theme;
        const { violations, passes } = await axe.run({ resultTypes: ['violations'], preload: false, ...options });
        if (passes.length + violations.length === 0) return [`${theme}: nothing was checked`];
        return violations.filter(({ impact }) => impact === 'serious' || impact === 'critical')
            .flatMap(({ id, nodes }) => nodes.map((node) => `${theme} ${id}: ${node.html} ${node.failureSummary}`).slice(0, 3));
    };
    const cutOff = [...document.querySelectorAll('a, button, input')]
        .filter((control) => !control.closest('.track') && control.getBoundingClientRect().right > innerWidth)
        .map((control) => `cut off: ${control.outerHTML}`);
    (async () => [...cutOff, ...await audit('light'), ...await audit('dark', { runOnly: ['color-contrast'] })])()
        .then((found) => window.audited = found, (error) => window.audited = [String(error)]);";

struct Auditor {
    window: Window,
    findings: Vec<String>,
}

impl Auditor {
    async fn audit(&mut self, place: &str) {
        let run = async |script| self.window.run(script, json!([])).await.unwrap();
        let is_loaded = "return !document.querySelector('.skeleton, [inert], [aria-busy=true], main:empty')";
        eventually(&format!("{place} to load"), async || (run(is_loaded).await == true).then_some(())).await;
        run(AUDIT).await;
        let found =
            eventually("axe's report", async || run("return window.audited").await.as_array().cloned());
        let found: Vec<_> = found.await.iter().map(|each| format!("{place}: {each}")).collect();
        self.findings.extend(found);
    }

    async fn audit_dialog(&mut self, text: &str) {
        self.window.sees(DIALOG, text).await;
        self.audit(text).await;
        self.window.press(ESCAPE).await;
        self.window.no_longer_sees(DIALOG, text).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn no_screen_or_dialog_has_a_serious_finding_in_light_or_dark() {
    let window = Window::open(&["--demo"], &[]).await;
    window.sees(MAIN, "Refund the extra $42.00").await;
    window.resize(1024, 700).await;
    let axe = concat!(env!("CARGO_MANIFEST_DIR"), "/ui/node_modules/axe-core/axe.min.js");
    window.run(&std::fs::read_to_string(axe).unwrap(), json!([])).await.unwrap();
    let links = "return [...document.querySelectorAll('nav[aria-label=Screens] a')].map((a) => a.innerText.split('\\n')[0])";
    let Value::Array(screens) = window.run(links, json!([])).await.unwrap() else { panic!("no screens") };
    assert!(screens.len() >= 10, "{screens:?}");

    let mut auditor = Auditor { window, findings: Vec::new() };
    for screen in screens.iter().filter_map(Value::as_str) {
        auditor.window.click(SIDEBAR, screen).await;
        auditor.window.sees("nav [aria-current=page]", screen).await;
        auditor.audit(screen).await;
    }

    auditor.window.click(SIDEBAR, "Support desk").await;
    auditor.window.fill("jonas.patel").await;
    auditor.window.sees(MAIN, "Charged twice").await;
    auditor.audit("a verdict").await;
    auditor.window.click(MAIN, "Refund the extra").await;
    auditor.audit_dialog("Reason").await;

    auditor.window.click(SIDEBAR, "Outbox").await;
    auditor.window.click(STATES, "Stuck").await;
    auditor.window.click(MAIN, "email.requested").await;
    auditor.window.sees(DETAILS, "Payload").await;
    auditor.window.press("x").await;
    auditor.window.sees(MAIN, "1 selected").await;
    auditor.audit("a selection and details").await;
    for (keys, text) in
        [("r", "1 message"), ("\u{E00C}l", "Filter messages"), ("?", "Anywhere"), ("/ord_1001", "$42.00")]
    {
        auditor.window.press(keys).await;
        auditor.audit_dialog(text).await;
    }
    auditor.window.click(SIDEBAR, "Break something").await;
    auditor.audit_dialog("Stalled agent").await;
    assert!(auditor.findings.is_empty(), "{}", auditor.findings.join("\n"));
}
