//! The Debian packages, built from the programs under test and unpacked.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use nix::sys::signal::Signal;
use tempfile::TempDir;
use unstuck_core::config::Config;
use unstuck_testkit::eventually;

use crate::support::Process;

/// Expects success, and gives all that it printed.
fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "{command:?}: {printed}");
    printed
}

struct Package {
    file: PathBuf,
    root: PathBuf,
}

impl Package {
    fn unpack(folder: &Path, name: &str) -> Self {
        let architecture = run(Command::new("dpkg").arg("--print-architecture"));
        let file = folder.join(format!("{name}_{}_{}.deb", env!("CARGO_PKG_VERSION"), architecture.trim()));
        let root = folder.join(name);
        run(Command::new("dpkg-deb").arg("--raw-extract").args([&file, &root]));
        Self { file, root }
    }

    fn field(&self, name: &str) -> String {
        run(Command::new("dpkg-deb").arg("--field").arg(&self.file).arg(name)).trim().to_owned()
    }

    fn depends(&self) -> Vec<String> {
        self.field("Depends").split(", ").map(|each| each.split(' ').next().unwrap().to_owned()).collect()
    }

    fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.root.join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }
}

#[tokio::test]
async fn both_packages_hold_what_they_promise_and_run_the_demo() {
    let folder = TempDir::new().unwrap();
    let binaries = Path::new(env!("CARGO_BIN_EXE_unstuck")).parent().unwrap();
    run(Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tools/package"))
        .args([binaries, folder.path()])
        .env("DPKG_DEB_COMPRESSOR_TYPE", "none"));
    let [desktop, headless] =
        ["unstuck-desktop", "unstuck-headless"].map(|name| Package::unpack(folder.path(), name));

    for package in [&desktop, &headless] {
        assert_eq!(["Provides", "Conflicts", "Replaces"].map(|name| package.field(name)), ["unstuck"; 3]);
        assert!(package.read("usr/share/bash-completion/completions/unstuck").contains("reconcile"));
        let copyright = package.read(&format!("usr/share/doc/{}/copyright", package.field("Package")));
        assert!(copyright.contains("MIT License"));
    }
    check_desktop(&desktop);
    check_headless(&headless);
    run_demo(&headless).await;
}

fn check_desktop(package: &Package) {
    assert!(package.depends().contains(&"libwebkit2gtk-4.1-0".into()), "{:?}", package.depends());
    for program in ["unstuck", "unstuck-desktop"] {
        let version = run(Command::new(package.root.join("usr/bin").join(program)).arg("--version"));
        assert_eq!(version.trim(), format!("{program} {}", package.field("Version")));
    }
    let entry = "usr/share/applications/unstuck-desktop.desktop";
    assert_eq!(run(Command::new("desktop-file-validate").arg(package.root.join(entry))), "");
    let entry = package.read(entry);
    let icon = entry.lines().find_map(|line| line.strip_prefix("Icon=")).unwrap();
    assert!(package.root.join(format!("usr/share/icons/hicolor/256x256/apps/{icon}.png")).is_file());
}

fn check_headless(package: &Package) {
    let depends = package.depends();
    assert!(depends.contains(&"libc6".into()), "{depends:?}");
    let is_basic = |name: &String| {
        ["adduser", "ca-certificates", "libc6", "libgcc-s", "libssl", "zlib"]
            .iter()
            .any(|basic| name.starts_with(basic))
    };
    assert!(depends.iter().all(is_basic), "{depends:?}");
    assert!(!package.root.join("usr/bin/unstuck-desktop").exists());

    assert_eq!(package.read("DEBIAN/conffiles"), "/etc/unstuck/environment\n/etc/unstuck/unstuck.toml\n");
    let config = Config::load(&package.root.join("etc/unstuck/unstuck.toml")).unwrap();
    assert_eq!(config.database().unwrap().to_string(), "/var/lib/unstuck/unstuck.db");

    // systemd looks for the program, and only warns of a key that it does not know.
    let unit = package.read("lib/systemd/system/unstuck.service");
    assert!(unit.contains("\nRestart=always\n"));
    let moved = package.root.join("unstuck.service");
    std::fs::write(&moved, unit.replace("=/usr/", &format!("={}/usr/", package.root.display()))).unwrap();
    let remarks = run(Command::new("systemd-analyze").arg("verify").arg(moved));
    assert!(!remarks.contains("unstuck.service"), "{remarks}");
}

async fn run_demo(package: &Package) {
    let home = TempDir::new().unwrap();
    let mut command = tokio::process::Command::new(package.root.join("usr/bin/unstuck"));
    command.arg("demo").current_dir(&home).env_clear().env("HOME", home.path()).env("TMPDIR", home.path());
    let printed = home.path().join("printed");
    command.stdin(Stdio::null()).stdout(std::fs::File::create(&printed).unwrap());
    let mut demo = Process::start(command, home.path());
    eventually("the demo to open", async || {
        assert_eq!(demo.child.try_wait().unwrap(), None);
        std::fs::read_to_string(&printed).unwrap().contains("The demo is running").then_some(())
    })
    .await;
    demo.signal(Signal::SIGTERM);
    assert_eq!(demo.exit().await.code(), Some(0));
}
