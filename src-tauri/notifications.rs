//! Desktop notifications. Showing one and waiting for its click both block, so each has a thread.

use std::sync::atomic::{AtomicUsize, Ordering};

use notify_rust::{Notification, NotificationResponse};
use tauri::AppHandle;
use tokio::sync::oneshot;
use unstuck_core::api::Notice;
use unstuck_core::item::Problem;
use unstuck_core::{Error, Result};

use crate::window;

/// Critical notifications never expire. Past this many left on screen, new ones take no click.
const MOST_WAITING: usize = 50;
static WAITING: AtomicUsize = AtomicUsize::new(0);
/// What the bundle registers with the system. The running app's identifier may have a suffix.
#[cfg(any(windows, target_os = "macos"))]
const BUNDLE: &str = "dev.unstuck.desktop";

/// Ends once the desktop has taken it. A click brings the window up, on the notice's item.
pub async fn show(app: AppHandle, notice: Notice) -> Result<()> {
    let (shown, answer) = oneshot::channel();
    std::thread::spawn(move || match compose(&notice).show() {
        Ok(handle) => {
            let _ = shown.send(Ok(()));
            if WAITING.fetch_add(1, Ordering::Relaxed) < MOST_WAITING {
                let _ =
                    handle.wait_for_response(|response: &_| open_on_click(&app, response, &notice.problem));
            }
            WAITING.fetch_sub(1, Ordering::Relaxed);
        }
        Err(error) => {
            tracing::warn!("The desktop did not show the alert \"{}\": {error}", notice.title);
            let _ = shown.send(Err(error.to_string()));
        }
    });
    answer.await.unwrap_or_else(|error| Err(error.to_string())).map_err(|cause| {
        Error::fault(format!(
            "This desktop cannot show notifications, so alerts appear only in this window. It said: {cause}"
        ))
    })
}

fn open_on_click(app: &AppHandle, response: &NotificationResponse, problem: &Problem) {
    if !matches!(response, NotificationResponse::Closed(_)) {
        window::open_at(app, problem);
    }
}

fn compose(notice: &Notice) -> Notification {
    let mut notification = Notification::new();
    notification.appname("Unstuck").summary(&notice.title).body(&notice.body).action("default", "Show");
    // Freedesktop servers read the body, but not the summary, as markup.
    #[cfg(all(unix, not(target_os = "macos")))]
    notification.body(&notice.body.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"));
    #[cfg(not(target_os = "macos"))]
    if notice.problem.severity == unstuck_core::item::Severity::Critical {
        notification.urgency(notify_rust::Urgency::Critical);
    }
    // Only the first call counts. Without one, the library has macOS ask the user for an application.
    #[cfg(target_os = "macos")]
    let _ = notify_rust::set_application(BUNDLE);
    // Windows drops the toasts of an id that no installer has registered. The default is PowerShell's.
    #[cfg(windows)]
    if std::env::current_exe().is_ok_and(|this| this.with_file_name("uninstall.exe").exists()) {
        notification.app_id(BUNDLE);
    }
    notification
}
