//! Setting this machine up: its profiles, their settings and their secrets.
//!
//! These requests read and write files and the keychain, and connect to whatever address they are given.
//! So they are no part of `api::Request`, and only the desktop app answers them.

mod profiles;
mod settings;
mod team_server;
mod thresholds;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

pub use profiles::{Profile, Profiles};
pub use settings::{Draft, SecretState, Settings, TypedSecret};
pub use team_server::TeamServer;

use crate::doctor::Check;
use crate::sources::attach::{Choices, FoundTable, Study};

/// In each, `new` says whether the draft is of a new profile or of the open one.
#[derive(Debug, Clone, Deserialize, TS)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum SetupRequest {
    Desk,
    OpenDemo,
    Open {
        file: PathBuf,
    },
    /// Closes the open profile and forgets its secrets. Its database stays.
    Remove,
    Settings,
    /// Connects as the draft says, and changes nothing.
    Test {
        draft: Draft,
        new: bool,
    },
    /// Writes the draft, and opens the profile afresh.
    Save {
        draft: Draft,
        new: bool,
    },
    /// Starts attaching a database: to a new profile, or without one to the open profile.
    Look {
        address: String,
        password: TypedSecret,
        profile: Option<Draft>,
    },
    Study {
        choices: Choices,
    },
    /// Ends what `Look` started, as `Save` does.
    Attach {
        tables: Vec<Choices>,
    },
    Detach {
        source: String,
    },
    Doctor,
    /// Whether the open profile's database lacks tables that `Migrate` would make.
    NeedsMigration,
    /// `database` is the one that the person was shown.
    Migrate {
        database: String,
    },
    /// Asks the person for a SQLite file.
    PickFile,
}

/// Each variant answers the request of the same name.
#[derive(Debug, Clone, Serialize, TS)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
pub enum SetupResponse {
    Desk(Desk),
    OpenDemo(()),
    Open(()),
    Remove(()),
    Settings(Box<Settings>),
    Test(Vec<Check>),
    Save(()),
    Look(Vec<FoundTable>),
    Study(Box<Study>),
    Attach(()),
    Detach(()),
    Doctor(Vec<Check>),
    NeedsMigration(bool),
    Migrate(()),
    PickFile(Option<PathBuf>),
}

/// What the window has open, and what else it could open. With neither a profile nor the demo, it shows
/// the first-launch screen.
#[derive(Debug, Clone, Serialize, TS)]
pub struct Desk {
    /// As it was when it was opened, whatever has happened to its file since.
    pub open: Option<Profile>,
    /// False until its database or server has been opened.
    pub started: bool,
    /// Rises whenever another database or server takes the place of the last.
    pub opening: u32,
    pub demo: bool,
    pub profiles: Vec<Profile>,
}
