//! `unstuck service`: the supervised agent as a Windows service.

#[cfg(windows)]
mod windows;

#[cfg(windows)]
pub use windows::run;

#[derive(clap::Subcommand)]
pub enum Service {
    /// Register a service that runs an agent on this config from boot. Needs an administrator
    Install,
    /// Stop the service and remove it. Needs an administrator
    Uninstall,
    /// What Windows starts
    #[command(hide = true)]
    Run,
}

#[cfg(not(windows))]
pub async fn run(_: Service, _: Option<std::path::PathBuf>, _: crate::Output) -> unstuck_core::Result<()> {
    Err(unstuck_core::Error::invalid(
        "`unstuck service` is for Windows. Here, have systemd or launchd run `unstuck agent --supervise`.",
    ))
}
