use std::path::Path;
use std::time::Duration;

use unstuck_core::config::Config;

const DESTINATION: &str = "[[destination]]\nname = 'a'\ntopics = ['*']\nurl = 'http://127.0.0.1/'\n";

fn parse(text: &str) -> Result<Config, String> {
    Config::parse(text, Path::new("/etc/shop")).map_err(|error| error.message)
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (added, message) in [
        ("timout = '1s'", "line 5: unknown key `timout`; the nearest valid key is `timeout`"),
        ("\nretry = { Window = '1h' }", "line 6: unknown key `Window`; the nearest valid key is `window`"),
        ("[[destinations]]", "line 5: unknown key `destinations`; the nearest valid key is `destination`"),
        ("timeout = 15", "line 5: write a duration in quotes and with its unit"),
        ("timeout = '15'", "line 5: `15` is not a duration"),
        ("timeout = '0s'", "line 5: `0s` is not between 1 ms and 100 years"),
        ("timeout = '15M'", "line 5: `15M` could mean minutes or months"),
        (
            "retry = { period = '1s', max = '2s' }",
            "line 5: give either `period`, or `base` and `max`, not both",
        ),
        (
            "[[destination]]\nname = 'b'\ntopics = ['*']",
            "line 5: destination `b` needs either `url` or `kafka`",
        ),
        (
            "[[destination]]\nname = 'b'\nurl = 'localhost:80'",
            "line 7: the address must start with http:// or https://",
        ),
        (DESTINATION, "more than one [[destination]] is named `a`"),
    ] {
        let error = parse(&format!("{DESTINATION}{added}")).unwrap_err();
        assert!(error.starts_with(message), "{added}: {error}");
    }
}

#[test]
fn no_message_repeats_a_secret() {
    for text in [
        "database = 'mysql://ops:hunter2@db/shop'",
        "database = 'postgres://ops:hunter2#x@db/shop'",
        "database = postgres://ops:hunter2@db/shop",
        &format!("{DESTINATION}secret_env = 'whsec_hunter2'"),
    ] {
        assert!(!parse(text).unwrap_err().contains("hunter2"), "{text}");
    }
    let config = parse("database = 'postgres://ops:hunter2@db/shop?password=hunter2'").unwrap();
    assert_eq!(config.database().unwrap().to_string(), "postgres://ops@db/shop");
}

#[test]
fn a_file_as_people_save_it_reads_like_a_clean_one() {
    let text =
        format!("\u{feff}database = ' SQLite://data/my ops.db '\n\n{DESTINATION}timeout = ' 1 Min 30S '")
            .replace('\n', "\r\n");
    let config = parse(&text).unwrap();
    assert_eq!(config.database().unwrap().to_string(), "/etc/shop/data/my ops.db");
    let accented = parse(&DESTINATION.replace("'a'", "'cafe\u{301}'")).unwrap();
    assert_eq!(&*accented.destinations[0].name, "caf\u{e9}");
    assert_eq!(config.destinations[0].timeout.0, Duration::from_secs(90));
}
