use std::path::Path;

use unstuck_core::config::Config;

#[test]
fn a_wrong_activity_is_refused_with_its_line_and_cause() {
    let daily = "schedule = '0 6 * * *'\n";
    for (settings, expected) in [
        ("schedule = '0 6 * *'".to_owned(), "line 3: `0 6 * *` is not a schedule"),
        ("schedule = '0 25 * * *'".to_owned(), "line 3: `0 25 * * *` is not a schedule"),
        ("schedule = '0 6 30 2 *'".to_owned(), "line 3: `0 6 30 2 *` names a day that never comes"),
        (
            format!("{daily}timezone = 'Europe/Pari'"),
            "line 4: `Europe/Pari` is not an IANA time zone; the nearest is `Europe/Paris`",
        ),
        (
            format!("{daily}comand = ['x']"),
            "line 4: unknown key `comand`; the nearest valid key is `command`",
        ),
        (format!("{daily}command = 'job --password hush'"), "line 4: write a command as a list of strings"),
        (format!("{daily}command = []"), "line 4: write a command as a list of strings"),
        (format!("{daily}check = 'job --password hush'"), "line 4: write a command such as"),
        (
            format!("{daily}check = {{ ulr = 'http://a' }}"),
            "line 4: unknown key `ulr`; the nearest valid key is `url`",
        ),
        (format!("{daily}missed = 'some'"), "line 4: `some` is not one of: latest, all, none"),
        (format!("{daily}command = ['x']\nurl = 'http://a'"), "activity `job` has both `command` and `url`"),
        (format!("{daily}retry = {{}}"), "activity `job` needs a `command` or a `url`"),
        (format!("{daily}fallback = ['x']"), "activity `job` needs `fallback` and `max_stale` together"),
        (format!("{daily}[[activity]]\nname = 'job'\n{daily}"), "more than one [[activity]] is named `job`"),
    ] {
        let error =
            Config::parse(&format!("[[activity]]\nname = 'job'\n{settings}"), Path::new("")).unwrap_err();
        assert!(error.message.contains(expected) && !error.message.contains("hush"), "{settings}\n{error}");
    }
}
