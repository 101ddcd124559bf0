use std::sync::mpsc;

use notify_rust::Notification;
use unstuck_core::api::Notice;

/// Returns a function that queues a desktop notification. Showing one blocks, so a thread does that.
pub fn start() -> impl FnMut(Notice) {
    let (queue, notices) = mpsc::channel();
    std::thread::spawn(move || notices.into_iter().for_each(show));
    move |notice| drop(queue.send(notice))
}

fn show(notice: Notice) {
    let mut notification = Notification::new();
    notification.appname("Unstuck").summary(&notice.title).body(&notice.body);
    #[cfg(all(unix, not(target_os = "macos")))]
    {
        // These servers read the body, but not the summary, as markup.
        notification.body(&notice.body.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"));
        if notice.severity == unstuck_core::item::Severity::Critical {
            notification.urgency(notify_rust::Urgency::Critical);
        }
    }
    if let Err(error) = notification.show() {
        tracing::warn!("The desktop did not show the alert \"{}\": {error}", notice.title);
    }
}
