//! What the window's forms do to config files. Saving a secret takes a keychain, so the window's tests do that.

use std::fs;
use std::path::{Path, PathBuf};

use secrecy::ExposeSecret;
use serde_json::{Value, json};
use tempfile::TempDir;
use unstuck_core::config::{Config, ConfigFile};
use unstuck_core::setup::{Draft, Profiles, SecretState, Settings};
use unstuck_core::store::Location;

struct Home {
    profiles: Profiles,
    _folder: TempDir,
}

impl Home {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let profiles = Profiles { configs: folder.path().join("config"), data: folder.path().join("data") };
        Self { profiles, _folder: folder }
    }

    fn with(text: &str) -> (Self, PathBuf) {
        let home = Self::new();
        let file = home.profiles.default_file();
        fs::create_dir_all(&home.profiles.configs).unwrap();
        fs::write(&file, text).unwrap();
        (home, file)
    }

    fn apply(&self, draft: Value, existing: Option<&Path>) -> Result<ConfigFile, String> {
        let draft: Draft = serde_json::from_value(draft).unwrap();
        draft.apply(&self.profiles, existing).map_err(|error| error.message)
    }
}

fn password_of(file: &ConfigFile) -> Option<String> {
    let password = file.config().unwrap().database().unwrap().split_password().1;
    password.map(|password| password.expose_secret().into())
}

#[test]
fn saving_changes_only_what_was_changed() {
    let text = "# Ours.\ndatabase = 'sqlite://ops.db'\n\n[orders]\n# Slow banks.\nstuck_after = '1h'  # see the wiki\n\n\
        [[destination]]\nname = 'a'\ntopics = ['*']\nurl = 'http://127.0.0.1/'\n";
    let (home, file) = Home::with(text);
    let address = Settings::read(&file).unwrap().address;
    let form = |thresholds| json!({ "name": "Default", "address": address, "thresholds": thresholds });

    home.apply(form(json!({ "orders.stuck_after": " 20m " })), Some(&file)).unwrap().save().unwrap();
    assert_eq!(fs::read_to_string(&file).unwrap(), text.replace("'1h'", "\"20m\""));

    for (thresholds, message) in [
        (json!({ "orders.stuck_after": "20" }), "An order is stuck after: `20` is not a duration"),
        (json!({ "agent.watchdog": "1s" }), "must be at least 2s"),
    ] {
        let refusal = home.apply(form(thresholds), Some(&file)).err().unwrap();
        assert!(refusal.contains(message), "{refusal}");
    }
    home.apply(form(json!({ "orders.stuck_after": "" })), Some(&file)).unwrap().save().unwrap();
    assert_eq!(Config::load(&file).unwrap().orders.stuck_after, Config::default().orders.stuck_after);
    assert_eq!(fs::read_dir(&home.profiles.configs).unwrap().count(), 1);
}

#[test]
fn each_profile_gets_a_file_and_a_database_of_its_own() {
    let home = Home::new();
    for name in ["Shop", "Shop EU", "shop.eu"] {
        let mut file = home.apply(json!({ "name": name, "production": name == "Shop" }), None).unwrap();
        file.save().unwrap();
    }
    let listed = home.profiles.list();
    let shown: Vec<_> = listed.iter().map(|profile| (&*profile.name, profile.production)).collect();
    assert_eq!(shown, [("Shop", true), ("Shop EU", false), ("shop.eu", false)]);
    assert_eq!(listed[0].file, home.profiles.default_file());
    assert_ne!(listed[1].place, listed[2].place);
    assert_eq!(home.profiles.named(" shop eu").unwrap(), listed[1]);
    assert_eq!(home.apply(json!({ "name": "SHOP" }), None).err().unwrap(), "Another profile is named Shop.");
}

#[test]
fn a_password_is_taken_out_of_the_address_and_goes_nowhere_else() {
    let home = Home::new();
    for address in [
        "postgres://ops:p%40ss%2Fw%25rd@127.0.0.1/shop?sslmode=require",
        "DATABASE_URL=\"postgres://ops@127.0.0.1/shop?password=p%40ss%2Fw%25rd&sslmode=require\"",
    ] {
        let file = home.apply(json!({ "name": "Shop EU", "address": address }), None).unwrap();
        let written = |key| file.get(key).unwrap().as_str().unwrap();
        assert_eq!(written("database"), "postgres://ops@127.0.0.1/shop?sslmode=require");
        assert_eq!(written("database_password_env"), "UNSTUCK_SHOP_EU_DATABASE_PASSWORD");
        assert_eq!(password_of(&file).unwrap(), "p@ss/w%rd");
    }
    let refusal =
        home.apply(json!({ "name": "Shop", "address": "host=db password=hunter2" }), None).err().unwrap();
    assert!(refusal.contains("must start with postgres://") && !refusal.contains("hunter2"), "{refusal}");

    let (home, file) = Home::with("database = 'postgres://ops:hunter2@127.0.0.1/shop'");
    let settings = Settings::read(&file).unwrap();
    assert_eq!(settings.secret, SecretState::InConfig);
    assert!(!serde_json::to_string(&settings).unwrap().contains("hunter2"));
    for (address, keeps_it) in [
        ("postgres://ops@127.0.0.1/shop", true),
        ("postgres://ops@127.0.0.1/other?sslmode=require", true),
        ("postgres://ops@127.0.0.2/shop", false),
        ("postgres://ops@127.0.0.1/shop?host=127.0.0.2", false),
    ] {
        let changed = home.apply(json!({ "name": "Default", "address": address }), Some(&file)).unwrap();
        assert_eq!(password_of(&changed).is_some(), keeps_it, "{address}");
    }
}

#[test]
fn a_key_or_a_token_travels_only_encrypted_and_to_where_it_was_given_for() {
    let (home, file) = Home::with("database = 'sqlite:///ops.db'\n[stripe]\nbase_url = 'http://127.0.0.1:1'");
    let own = |more: Value| {
        let mut draft =
            json!({ "name": "Default", "address": "/ops.db", "stripe_address": "http://127.0.0.1:1" });
        draft.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        home.apply(draft, Some(&file))
    };
    let server = |address, token| {
        home.apply(json!({ "name": "Team", "on_server": true, "address": address, "secret": token }), None)
    };
    for (refused, message) in [
        (own(json!({ "stripe_address": "http://127.0.0.1:2" })), "Type the Stripe key again"),
        (own(json!({ "stripe_key": "pk_test_1" })), "not a Stripe API key"),
        (server("http://team.invalid", "t"), "use https://"),
        (server("https://me:t@team.invalid", "t"), "leave out any login"),
        (server("https://team.invalid", " "), "Give your token"),
    ] {
        let refusal = refused.err().unwrap();
        assert!(refusal.contains(message), "{refusal}");
    }
    let team = server(" team.invalid/ ", "t").unwrap();
    assert_eq!(team.get("profile.server").unwrap().as_str(), Some("https://team.invalid"));
    assert!(own(json!({ "forget_stripe": true })).unwrap().config().unwrap().stripe.is_none());
}

#[test]
fn a_sqlite_file_is_named_as_frameworks_name_it() {
    for typed in ["dev.db", " file:dev.db", "sqlite3:dev.db", "sqlite://dev.db", "'/shop/dev.db'"] {
        assert_eq!(Location::typed(typed, Path::new("/shop")), Ok(Location::Sqlite("/shop/dev.db".into())));
    }
}
