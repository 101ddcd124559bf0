//! A desktop of a test's own: a display, a session bus, a notification server and a WebDriver.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use tempfile::TempDir;
use unstuck_testkit::{eventually, free_port};

/// It names no services, so that nothing is started behind the test's back.
const BUS: &str = r#"<busconfig><type>session</type><listen>unix:tmpdir=/tmp</listen>
    <policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy>
    </busconfig>"#;
const DUNST: &str = "[global]\nmarkup = full\n";

pub struct Desktop {
    /// Each leads a process group.
    programs: Vec<Child>,
    environment: Vec<(&'static str, String)>,
    home: TempDir,
    pub driver: String,
}

impl Desktop {
    pub async fn start(variables: &[(&'static str, &str)]) -> Self {
        let home = TempDir::new().unwrap();
        let folders =
            ["HOME", "TMPDIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR"];
        let mut environment = folders.map(|name| (name, home.path().display().to_string())).to_vec();
        let settings = [("GDK_BACKEND", "x11"), ("NO_AT_BRIDGE", "1"), ("NO_PROXY", "127.0.0.1")];
        environment.extend(settings.iter().chain(variables).map(|&(name, value)| (name, value.into())));
        // Xvfb has no graphics card, and imitating one takes more time than all else in the window.
        environment.push(("WEBKIT_DISABLE_COMPOSITING_MODE", "1".into()));
        let (port, native_port) = (free_port(), free_port());
        let mut desktop =
            Self { programs: Vec::new(), environment, home, driver: format!("http://127.0.0.1:{port}") };

        let display = desktop.serve("Xvfb", "-displayfd 1 -screen 0 1600x1000x24 -nolisten tcp -noreset");
        desktop.environment.push(("DISPLAY", format!(":{display}")));
        fs::write(desktop.file("bus.conf"), BUS).unwrap();
        let bus = desktop.serve("dbus-daemon", "--config-file bus.conf --nofork --print-address");
        desktop.environment.push(("DBUS_SESSION_BUS_ADDRESS", bus));

        fs::write(desktop.file("dunstrc"), DUNST).unwrap();
        let printed = File::create(desktop.file("notifications")).unwrap();
        desktop.spawn("dunst", "-config dunstrc -print", printed.into());
        eventually("dunst to answer", async || {
            desktop.command("dunstctl").arg("count").output().unwrap().status.success().then_some(())
        })
        .await;

        let driver = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/test-tools/bin/tauri-driver");
        desktop.spawn(driver, &format!("--port {port} --native-port {native_port}"), Stdio::null());
        for port in [native_port, port] {
            eventually("the WebDriver to listen", async || TcpStream::connect(("127.0.0.1", port)).ok())
                .await;
        }
        desktop
    }

    /// Starts GNOME Keyring, unlocked, on this desktop's bus.
    pub async fn start_keychain(&mut self) {
        fs::write(self.file("keyring-password"), "login").unwrap();
        fs::write(self.file("keyring"), "exec gnome-keyring-daemon -f --unlock -c secrets <keyring-password")
            .unwrap();
        self.spawn("sh", "keyring", Stdio::null());
        let asking = "--print-reply --dest=org.freedesktop.secrets /org/freedesktop/secrets/aliases/default \
            org.freedesktop.DBus.Properties.Get string:org.freedesktop.Secret.Collection string:Locked";
        eventually("the keychain to be unlocked", async || {
            let answer = self.command("dbus-send").args(asking.split_whitespace()).output().unwrap();
            String::from_utf8_lossy(&answer.stdout).contains("boolean false").then_some(())
        })
        .await;
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn variable(&self, name: &str) -> &str {
        &self.environment.iter().find(|(each, _)| *each == name).unwrap().1
    }

    /// Ends one of the programs that this desktop started.
    pub fn stop(&mut self, name: &str) {
        let is_it = |program: &mut Child| {
            fs::read_to_string(format!("/proc/{}/comm", program.id())).is_ok_and(|its| its.trim() == name)
        };
        let mut program = self.programs.extract_if(.., is_it).next().unwrap();
        program.kill().unwrap();
        program.wait().unwrap();
    }

    /// Waits until dunst has received a notification with this text.
    pub async fn notified(&self, text: &str) {
        eventually(&format!("dunst to receive `{text}`"), async || {
            let received = fs::read_to_string(self.file("notifications")).unwrap();
            received.contains(text).then_some(())
        })
        .await;
    }

    /// Types into one of the desktop's own dialogs, which WebDriver cannot reach, and presses Enter.
    pub async fn answer_dialog(&self, title: &str, text: &str) {
        let xdotool =
            |arguments: &[&str]| self.command("xdotool").args(arguments).output().unwrap().status.success();
        let focus = ["search", "--onlyvisible", "--name", title, "windowfocus", "--sync"];
        eventually(&format!("the dialog `{title}`"), async || xdotool(&focus).then_some(())).await;
        assert!(xdotool(&["key", "ctrl+a", "type", text]));
        // It ignores Enter while it is still reading the folder.
        let is_gone = async || (!xdotool(&[&focus[..], &["key", "Return"]].concat())).then_some(());
        eventually(&format!("the dialog `{title}` to close"), is_gone).await;
    }

    /// Sends the app SIGTERM, which takes the same way out as closing its window, and waits for its end.
    /// WebDriver's own "close window" would not let it tidy up.
    pub async fn quit_app(&self) {
        let app = fs::canonicalize(env!("CARGO_BIN_EXE_unstuck-desktop")).unwrap();
        let home = fs::canonicalize(self.home.path()).unwrap();
        let is_ours = |process: &Path| {
            [("exe", &app), ("cwd", &home)]
                .iter()
                .all(|(link, to)| fs::read_link(process.join(link)).is_ok_and(|path| path == **to))
        };
        let process = fs::read_dir("/proc").unwrap().flatten().find(|entry| is_ours(&entry.path())).unwrap();
        kill(Pid::from_raw(process.file_name().to_str().unwrap().parse().unwrap()), Signal::SIGTERM).unwrap();
        eventually("the app to end", async || (!is_ours(&process.path())).then_some(())).await;
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .envs(self.environment.iter().cloned())
            .env_remove("WAYLAND_DISPLAY")
            .current_dir(self.home.path());
        command
    }

    fn spawn(&mut self, program: impl AsRef<OsStr>, arguments: &str, output: Stdio) -> &mut Child {
        let mut command = self.command(&program);
        let log = File::options().create(true).append(true).open(self.file("log")).unwrap();
        let child = command
            .stderr(log)
            .args(arguments.split(' '))
            .stdin(Stdio::null())
            .stdout(output)
            .process_group(0)
            .spawn();
        let name = program.as_ref().display();
        self.programs
            .push_mut(child.unwrap_or_else(|error| panic!("{name}: {error}. `make test` installs it.")))
    }

    /// Starts a server that prints its address when it is ready.
    fn serve(&mut self, program: &str, arguments: &str) -> String {
        let output = self.spawn(program, arguments, Stdio::piped()).stdout.as_mut().unwrap();
        BufReader::new(output).lines().next().unwrap_or_else(|| panic!("{program} ended at once")).unwrap()
    }
}

impl Drop for Desktop {
    fn drop(&mut self) {
        for program in self.programs.iter_mut().rev() {
            let _ = killpg(Pid::from_raw(program.id() as i32), Signal::SIGTERM);
            let _ = program.wait();
        }
        if std::thread::panicking() {
            eprintln!(
                "--- the desktop's log ---\n{}",
                fs::read_to_string(self.file("log")).unwrap_or_default()
            );
        }
    }
}
