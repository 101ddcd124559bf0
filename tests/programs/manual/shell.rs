//! Checks the manual's command lines.

use std::process::{Command, Stdio};

use clap::Parser;
use clap::error::ErrorKind;
use unstuck_cli::Arguments;

use super::pages::root;
use super::{Verdict, succeeds};

/// Programs of which only the shell syntax and the project's files that they name are checked, and why.
const NOT_RUN: &[(&str, &str)] = &[
    ("apt-get cargo npm pip systemctl journalctl", "they change or need the machine"),
    ("node python3 psql", "the examples' tests and the benchmarks run these files"),
    ("curl", "it needs a server, and the examples' tests make these requests"),
    ("bash cd export set .", "they belong to the shell"),
];

/// These reach beyond an empty database, or never end. They are only parsed.
const ONLY_PARSED: &str = "agent attach backup demo serve service wrap";

pub fn check_script(script: &str) -> Verdict {
    succeeds(Command::new("sh").args(["-n", "-c", script]))?;
    for line in script.replace("\\\n", " ").replace("; ", " ; ").lines() {
        let words = shlex::split(line).ok_or_else(|| format!("cannot split {line}"))?;
        for command in words.split(|word| ["&&", "||", "|", "&", ";"].contains(&word.as_str())) {
            let command = command.iter().map(String::as_str).skip_while(|word| word.contains('='));
            let command: Vec<_> = command.take_while(|word| !word.starts_with(['<', '>'])).collect();
            check_command(&command).map_err(|why| format!("{line}: {why}"))?;
        }
    }
    Ok(())
}

/// A command within a sentence may leave out its arguments.
pub fn check_mention(text: &str) -> Verdict {
    let words = shlex::split(text).unwrap_or_default();
    let words: Vec<_> = words.iter().map(String::as_str).take_while(|word| !word.starts_with('[')).collect();
    match words[..] {
        ["unstuck", _, ..] => match Arguments::try_parse_from(&words) {
            Err(error)
                if error.use_stderr()
                    && ![ErrorKind::MissingRequiredArgument, ErrorKind::MissingSubcommand]
                        .contains(&error.kind()) =>
            {
                Err(error.to_string())
            }
            _ => Ok(()),
        },
        ["unstuck-desktop" | "make" | "node", _, ..] => check_command(&words),
        _ => Ok(()),
    }
}

fn check_command(words: &[&str]) -> Verdict {
    match words {
        [] => Ok(()),
        ["unstuck", arguments @ ..] => check_unstuck(arguments),
        ["unstuck-desktop", arguments @ ..] => check_desktop(arguments),
        ["make", targets @ ..] => targets.iter().filter(|word| !word.contains('=')).try_for_each(|target| {
            let is_known = include_str!("../../../Makefile").contains(&format!("\n{target}:"));
            is_known.then_some(()).ok_or_else(|| format!("the Makefile has no target {target}"))
        }),
        ["sudo", "-u", _, command @ ..] | ["sudo", command @ ..] => check_command(command),
        [script, ..] if script.starts_with("tools/") => exists(script),
        [program, arguments @ ..] if NOT_RUN.iter().any(|(programs, _)| is_among(programs, program)) => {
            let is_own = |word: &&&str| word.starts_with("bench/") || word.starts_with("examples/");
            arguments.iter().filter(is_own).try_for_each(|file| exists(file))
        }
        [program, ..] => Err(format!("nothing checks `{program}`")),
    }
}

fn exists(file: &str) -> Verdict {
    root().join(file).exists().then_some(()).ok_or_else(|| format!("there is no {file}"))
}

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|own| own == name)
}

/// Running it finds what the parser cannot, such as an unknown state or a missing reason.
fn check_unstuck(arguments: &[&str]) -> Verdict {
    let parsed = match Arguments::try_parse_from([&["unstuck"], arguments].concat()) {
        Ok(parsed) => parsed,
        Err(error) if error.use_stderr() => return Err(error.to_string()),
        Err(_help) => return Ok(()),
    };
    let has_own_config = parsed.config.is_some() || parsed.profile.is_some();
    if has_own_config || arguments.iter().any(|word| is_among(ONLY_PARSED, word)) {
        return Ok(());
    }
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join("unstuck.toml"), "database = 'sqlite://ops.db'").unwrap();
    let unstuck = |arguments: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_unstuck"));
        command.args(arguments).env_clear().env("HOME", home.path()).current_dir(home.path());
        command.stdin(Stdio::null()).output().unwrap()
    };
    assert!(unstuck(&["migrate"]).status.success());
    let output = unstuck(arguments);
    match output.status.code() {
        Some(2) if output.stderr.ends_with(b"Add --yes to confirm.\n") => Ok(()),
        // An empty database has no such item, and no agent.
        Some(0 | 3 | 4) => Ok(()),
        _ => Err(String::from_utf8_lossy(&output.stderr).into()),
    }
}

/// It reads its arguments, and then finds that it has no display.
fn check_desktop(arguments: &[&str]) -> Verdict {
    let Some(program) = option_env!("CARGO_BIN_EXE_unstuck-desktop").filter(|_| cfg!(feature = "desktop"))
    else {
        return Ok(());
    };
    let complaint = succeeds(Command::new(program).args(arguments).env_clear()).err();
    complaint.filter(|complaint| !complaint.starts_with("No display")).map_or(Ok(()), Err)
}
