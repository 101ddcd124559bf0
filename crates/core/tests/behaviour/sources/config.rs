use std::collections::BTreeMap;
use std::path::Path;

use unstuck_core::config::Config;

const START: &str =
    "[[source]]\nname = \"jobs\"\ndatabase = \"postgres://ops:hunter2@db/shop\"\npreset = \"pg-boss\"\n
[[source]]\nname = \"shop\"\ndatabase = \"postgres://db/shop\"\n";
const OUTBOX: &str = "kind = \"messages\"\ntable = \"outbox\"\ncolumns = { id = \"id\", attempts = \"tries\", created_at = \"at\" }\n";

fn parse(rest: &str) -> unstuck_core::Result<Config> {
    Config::parse(&format!("{START}{rest}"), Path::new("."))
}

#[test]
fn a_mistake_in_a_source_is_named_with_its_line() {
    let orders = "kind = \"orders\"\ntable = \"o\"\ncolumns = { id = \"a\", created_at = \"b\", amount = \"c\", done_at = \"d\" }\n";
    for (rest, expected) in [
        ("", "line 6: source `shop` needs a `preset`, or a `kind`"),
        (
            "kind = \"runs\"\ntable = \"t\"\n[source.columns]\nid = \"id\"\ncreated = \"at\"",
            "line 13: unknown key `created`; the nearest valid key is `created_at`",
        ),
        (orders, "line 6: source `shop` needs `amount_unit`"),
        (&format!("{OUTBOX}filter = \"true; COMMIT\""), "has a `filter` of more than one statement"),
        (&format!("{OUTBOX}link = \"javascript:alert(1)\""), "line 12: the address must start with http"),
        (&format!("{OUTBOX}link = \"https://{{id}}.example.com\""), "`{id}` belongs after the host's name"),
        (&format!("{OUTBOX}write_back.retry = true"), "needs a `preset`"),
        (&format!("{OUTBOX}write_back.retry.sql = \"UPDATE outbox SET tries = 0\""), "lacks a guard"),
        (
            &format!("{OUTBOX}write_back.retry.sql = \"DELETE FROM outbox WHERE id = :id AND a = :tries\""),
            "`:tries`, which is none of :id, :created_at, :attempts",
        ),
        (&format!("{OUTBOX}write_back.compensate.url = \"https://shop/x\""), "that only orders can have"),
    ] {
        let message = parse(rest).unwrap_err().message;
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_source_is_written_back_out_without_its_password() {
    let config =
        parse(&format!("{OUTBOX}watch_from = 2026-11-30\nlink = \"https://shop/a/{{id}}?q={{id}}\""))
            .unwrap();
    let write = |config: &Config| toml::to_string(&BTreeMap::from([("source", &config.sources)])).unwrap();
    let written = write(&config);
    assert!(!written.contains("hunter2"), "{written}");
    assert_eq!(write(&Config::parse(&written, Path::new(".")).unwrap()), written);
    let link = config.sources[1].link.as_ref().unwrap();
    assert_eq!(
        link.with_id("a/b?c é").unwrap().as_str(),
        "https://shop/a/a%2Fb%3Fc%20%C3%A9?q=a%2Fb%3Fc%20%C3%A9"
    );
    assert_eq!(link.with_id(".."), None);
}
