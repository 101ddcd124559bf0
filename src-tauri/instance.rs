//! One app for each config file. Demos run beside it, and beside each other.

use std::path::{Path, PathBuf};

use tauri::{Builder, Context, Wry};
use tauri_plugin_window_state::StateFlags;
use unstuck_core::worker::lanes::key_hash;

use crate::backend::Options;
use crate::window;

/// Tauri names the single-instance lock and the folder of remembered choices after the identifier.
pub fn set_up(context: &mut Context, options: &Options) -> Builder<Wry> {
    let config = options.config.as_deref().map(resolved);
    let suffix = match &config {
        _ if options.demo => "-demo".into(),
        Some(file) => format!("-{:x}", key_hash("config", file.as_os_str().as_encoded_bytes())),
        None => String::new(),
    };
    context.config_mut().identifier += &suffix;

    let mut builder = Builder::default();
    if !options.demo {
        #[cfg(target_os = "linux")]
        if reveal_running_app(&context.config().identifier).is_ok() {
            std::process::exit(0);
        }
        let config = config.iter().flat_map(|file| ["--config".into(), as_login_argument(file)]);
        let login = tauri_plugin_autostart::Builder::new().app_name(format!("Unstuck{suffix}"));
        builder = builder
            .plugin(tauri_plugin_single_instance::init(|app, _, _| window::reveal(app)))
            .plugin(login.arg("--hidden").args(config).build());
    }
    let remembered = StateFlags::SIZE | StateFlags::POSITION | StateFlags::MAXIMIZED;
    builder.plugin(tauri_plugin_window_state::Builder::new().with_state_flags(remembered).build())
}

/// What the plugin does too, but only once GTK has started threads, which can crash under its exit.
#[cfg(target_os = "linux")]
fn reveal_running_app(identifier: &str) -> zbus::Result<()> {
    let name = format!("{identifier}.SingleInstance");
    let path = format!("/{}", name.replace('.', "/").replace('-', "_"));
    let (interface, arguments) = (Some("org.SingleInstance.DBus"), (Vec::<String>::new(), ""));
    let bus = zbus::blocking::Connection::session()?;
    bus.call_method(Some(&*name), &*path, interface, "ExecuteCallback", &arguments).map(drop)
}

fn resolved(file: &Path) -> PathBuf {
    file.canonicalize().or_else(|_| std::path::absolute(file)).unwrap_or_else(|_| file.to_owned())
}

/// The plugin joins arguments with spaces, except on macOS.
fn as_login_argument(file: &Path) -> String {
    let path = file.display().to_string();
    if cfg!(target_os = "macos") {
        path
    } else if cfg!(windows) {
        format!("\"{path}\"")
    } else {
        // A desktop entry unescapes its values, and then the quoted arguments within them.
        let reserved = [("\\", r"\\\\"), ("\"", r#"\\""#), ("`", r"\\`"), ("$", r"\\$"), ("%", "%%")];
        format!("\"{}\"", reserved.iter().fold(path, |path, (plain, escaped)| path.replace(plain, escaped)))
    }
}
