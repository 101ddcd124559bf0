//! A stand-in for a desktop's tray: it takes the app's icon over D-Bus, reads its menu and clicks in it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use unstuck_testkit::eventually;
use zbus::blocking::{Connection, connection};
use zbus::message::Header;
use zbus::zvariant::{OwnedValue, Value};

use crate::desktop::Desktop;

/// The icon's owner on the bus, and its path.
type Icon = Arc<Mutex<Option<(String, String)>>>;

struct Watcher(Icon);

#[zbus::interface(name = "org.kde.StatusNotifierWatcher")]
impl Watcher {
    fn register_status_notifier_item(&self, path: String, #[zbus(header)] header: Header<'_>) {
        *self.0.lock().unwrap() = Some((header.sender().unwrap().to_string(), path));
    }

    #[zbus(property)]
    fn is_status_notifier_host_registered(&self) -> bool {
        true
    }
}

pub struct Tray {
    bus: Connection,
    icon: Icon,
}

impl Tray {
    pub fn on(desktop: &Desktop) -> Self {
        let icon = Icon::default();
        let bus = connection::Builder::address(desktop.variable("DBUS_SESSION_BUS_ADDRESS")).unwrap();
        let bus = bus.serve_at("/StatusNotifierWatcher", Watcher(icon.clone())).unwrap();
        Self { bus: bus.name("org.kde.StatusNotifierWatcher").unwrap().build().unwrap(), icon }
    }

    /// Waits for the menu to have this entry, and gives its id.
    pub async fn shows(&self, label: &str) -> i32 {
        eventually(&format!("`{label}` in the tray's menu"), async || {
            let reply = self.call("GetGroupProperties", &(Vec::<i32>::from_iter(0..20), vec!["label"]))?;
            let entries: Vec<(i32, HashMap<String, OwnedValue>)> = reply.body().deserialize().unwrap();
            let wanted = Value::from(label);
            let found =
                entries.iter().find(|(_, entry)| entry.get("label").is_some_and(|text| **text == wanted));
            found.map(|(id, _)| *id)
        })
        .await
    }

    pub async fn click(&self, label: &str) {
        self.call("Event", &(self.shows(label).await, "clicked", Value::from(0), 0_u32));
    }

    fn call(
        &self,
        method: &str,
        arguments: &(impl serde::Serialize + zbus::zvariant::DynamicType),
    ) -> Option<zbus::Message> {
        let (owner, path) = self.icon.lock().unwrap().clone()?;
        let menu = format!("{path}/Menu");
        self.bus.call_method(Some(&*owner), &*menu, Some("com.canonical.dbusmenu"), method, arguments).ok()
    }
}
