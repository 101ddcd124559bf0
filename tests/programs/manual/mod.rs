//! Holds the README and `docs/` to the product: every sample is checked, and every link leads somewhere.

mod pages;
mod shell;

use std::process::{Command, Stdio};

use clap::CommandFactory;
use unstuck_cli::Arguments;
use unstuck_core::config::Config;
use unstuck_testkit::{TestDb, on_both};

use self::pages::{Page, Sample, root};

type Verdict = Result<(), String>;

/// Kinds of fence that are not checked here, and why.
const UNCHECKED: &[(&str, &str)] = &[
    ("text", "output or a drawing, which nobody types"),
    ("mermaid", "a diagram"),
    ("ruby", "it needs a Rails application around it"),
];

on_both!(every_sql_sample_runs);

#[test]
fn every_sample_is_checked() {
    assert_no_faults(|page| {
        let fences = page.fences.iter().map(|sample| (sample, check_fence(sample)));
        let spans = page.spans.iter().map(|sample| (sample, shell::check_mention(&sample.text)));
        fences.chain(spans).collect()
    });
}

#[test]
fn every_link_resolves() {
    assert_no_faults(|page| page.links.iter().map(|link| (link, check_link(page, &link.text))).collect());
}

#[test]
fn the_readme_links_every_page() {
    let readme = Page::read(&root().join("README.md"));
    for page in Page::all().iter().filter(|page| page.name().starts_with("docs/")) {
        assert!(readme.links.iter().any(|link| link.text == page.name()), "{}", page.name());
    }
}

#[test]
fn the_reference_names_every_command() {
    let page = Page::read(&root().join("docs/command-line.md"));
    for command in Arguments::command().get_subcommands().filter(|command| !command.is_hide_set()) {
        let name = command.get_name();
        assert!(page.spans.iter().any(|span| span.text.split(' ').next() == Some(name)), "{name}");
    }
}

#[test]
fn a_broken_sample_is_caught() {
    for (kind, text) in [
        ("sh", "unstuck retry messages --sate stuck"),
        ("sh", "unstuck show order"),
        ("sh", "unstuck retry message 1"),
        ("sh", "unstuck list messages --state lost"),
        ("sh", "A=b unstuck status && unstuck dcotor"),
        ("sh", "make nothing"),
        ("sh", "node bench/nothing.ts"),
        ("sh", "frobnicate"),
        ("crontab", "30 2 * * * unstuck wrap backup"),
        ("toml", "[orders]\nstuck_afetr = '1m'"),
        ("json", "{,}"),
        ("python", "def"),
        ("ts", "await pay(twice);"),
        ("ini", "pool_mode = other"),
        ("yaml", "a: b"),
        ("", "unstuck status"),
    ] {
        let sample = Sample { kind: kind.into(), text: text.into(), line: 1 };
        assert!(check_fence(&sample).is_err(), "{text}");
    }
    assert!(shell::check_mention("unstuck froget source NAME").is_err());
    let readme = Page::read(&root().join("README.md"));
    for link in ["docs/nothing.md", "docs/outbox.md#nothing", "#nothing"] {
        assert!(check_link(&readme, link).is_err(), "{link}");
    }
}

async fn every_sql_sample_runs(db: TestDb) {
    let client = |sql: &str| match db.url.strip_prefix("sqlite://") {
        Some(file) => succeeds(Command::new("sqlite3").args(["-bail", file, sql])),
        None => succeeds(Command::new("psql").args(["-Xq", &db.url, "-c", sql])),
    };
    assert_no_faults(|page| {
        let samples = page.fences.iter().filter(|sample| sample.kind == "sql");
        samples.map(|sample| (sample, client(&format!("BEGIN; {} ROLLBACK;", sample.text)))).collect()
    });
}

fn assert_no_faults(check: impl Fn(&Page) -> Vec<(&Sample, Verdict)>) {
    let (mut checked, mut faults) = (0, Vec::new());
    for page in Page::all() {
        for (sample, verdict) in check(&page) {
            checked += 1;
            faults.extend(verdict.err().map(|why| format!("{}:{}: {why}", page.name(), sample.line)));
        }
    }
    assert!(checked > 0 && faults.is_empty(), "of {checked}:\n{}", faults.join("\n"));
}

fn check_fence(Sample { kind, text, .. }: &Sample) -> Verdict {
    match kind.as_str() {
        "sh" => shell::check_script(text),
        "crontab" => shell::check_script(&text.split_whitespace().skip(5).collect::<Vec<_>>().join(" ")),
        "toml" => Config::parse(text, root()).map(drop).map_err(|error| error.to_string()),
        // `every_sql_sample_runs` has a database for these.
        "sql" => Ok(()),
        "json" => {
            serde_json::from_str::<serde_json::Value>(text).map(drop).map_err(|error| error.to_string())
        }
        // It needs a Django project to run, so only its syntax is checked.
        "python" if text.starts_with("# Django") => {
            succeeds(Command::new("python3").args(["-c", "import ast, sys; ast.parse(sys.argv[1])", text]))
        }
        "python" => is_quoted_from("examples/python", text),
        "ts" => is_quoted_from("examples/typescript", text),
        "ini" => include_str!("../pgbouncer.rs")
            .contains(&format!("{:?}", text.trim()))
            .then_some(())
            .ok_or_else(|| "PgBouncer is tested with another setting".into()),
        _ if UNCHECKED.iter().any(|(unchecked, _)| unchecked == kind) => Ok(()),
        _ => Err(format!("nothing checks a `{kind}` fence")),
    }
}

/// Other tests run the files of that folder.
fn is_quoted_from(folder: &str, sample: &str) -> Verdict {
    let unindented =
        |text: &str| format!("\n{}\n", text.lines().map(str::trim).collect::<Vec<_>>().join("\n"));
    let files = std::fs::read_dir(root().join(folder)).unwrap();
    let mut texts = files.filter_map(|file| std::fs::read_to_string(file.unwrap().path()).ok());
    let is_quoted = texts.any(|text| unindented(&text).contains(&unindented(sample)));
    is_quoted.then_some(()).ok_or_else(|| format!("no file in {folder} has this text"))
}

fn check_link(page: &Page, link: &str) -> Verdict {
    if link.starts_with("https://") {
        return Ok(());
    }
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
    let resolves =
        target.exists() && (anchor.is_empty() || Page::read(&target).anchors.iter().any(|own| own == anchor));
    resolves.then_some(()).ok_or_else(|| format!("{link} leads nowhere"))
}

fn succeeds(command: &mut Command) -> Verdict {
    let output = command.stdin(Stdio::null()).output().unwrap();
    output.status.success().then_some(()).ok_or_else(|| String::from_utf8_lossy(&output.stderr).into())
}
