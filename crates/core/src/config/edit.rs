//! Changes to a config file that keep its comments and layout. Secrets go to the keychain, never into it.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use secrecy::{ExposeSecret, SecretString};
use toml_edit::visit::{Visit, visit_table_like_kv};
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, Value};

use super::keychain::Keychain;
use super::secrets::in_environment;
use super::{Config, SecretEnv};
use crate::{Error, Result};

#[derive(Clone)]
pub struct ConfigFile {
    path: PathBuf,
    /// What the file held when it was opened.
    on_disk: Option<String>,
    document: DocumentMut,
    unsaved_secrets: Vec<(String, SecretString)>,
    /// The secrets that the file named when it was opened.
    had_secrets: Vec<String>,
}

impl ConfigFile {
    /// A file that does not exist yet starts empty. One with a mistake is refused.
    pub fn open(path: &Path) -> Result<Self> {
        let unreadable = |error| Error::config(format!("Cannot read the config {}: {error}", path.display()));
        let on_disk = path
            .exists()
            .then(|| Config::load(path).and_then(|_| fs::read_to_string(path).map_err(unreadable)))
            .transpose()?;
        // The parser's own message quotes the line, which may hold a password.
        let parsed = on_disk.as_deref().unwrap_or_default().parse();
        let document = parsed.map_err(|_| unreadable(io::ErrorKind::InvalidData.into()))?;
        let (path, had_secrets) = (std::path::absolute(path).map_err(unreadable)?, secrets_in(&document));
        Ok(Self { path, on_disk, document, unsaved_secrets: Vec::new(), had_secrets })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// `key` is `name` or `section.name`.
    pub fn get(&self, key: &str) -> Option<&Value> {
        key.split('.').try_fold(self.document.as_item(), |item, part| item.get(part))?.as_value()
    }

    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        let mut value = value.into();
        if let Some(old) = self.get(key) {
            *value.decor_mut() = old.decor().clone();
        }
        let slot = match key.split_once('.') {
            Some((section, name)) => &mut self.document.entry(section).or_insert_with(toml_edit::table)[name],
            None => &mut self.document[key],
        };
        *slot = Item::Value(value);
    }

    pub fn unset(&mut self, key: &str) {
        let (table, name) = match key.split_once('.') {
            Some((section, name)) => (self.document.as_table_mut().get_mut(section), name),
            None => (Some(self.document.as_item_mut()), key),
        };
        table.and_then(Item::as_table_like_mut).map(|table| table.remove(name));
    }

    /// Adds a `[[section]]` after the others of its kind.
    pub fn append(&mut self, section: &str, table: Table) {
        match self.document.entry(section).or_insert_with(|| ArrayOfTables::new().into()) {
            Item::ArrayOfTables(tables) => tables.push(table),
            Item::Value(Value::Array(inline)) => inline.push(table.into_inline_table()),
            _ => unreachable!("the config was checked when it was opened"),
        }
    }

    /// Removes the `[[source]]` of this name.
    pub fn detach(&mut self, name: &str) -> Result<()> {
        let place = self.config()?.sources.iter().position(|source| *source.name == *name);
        match (self.document.as_table_mut().get_mut("source"), place) {
            (Some(Item::ArrayOfTables(tables)), Some(place)) => drop(tables.remove(place)),
            (Some(Item::Value(Value::Array(inline))), Some(place)) => drop(inline.remove(place)),
            _ => return Err(Error::refused(format!("The config has no source named {name}."))),
        }
        Ok(())
    }

    /// The secret takes effect in `config` at once, and reaches the keychain at `save`.
    pub fn keep_secret(&mut self, name: &str, secret: SecretString) -> Result<()> {
        if in_environment(name).is_some_and(|set| set.expose_secret() != secret.expose_secret()) {
            return Err(Error::invalid(format!(
                "The environment variable {name} is set, and would be used in place of what you typed. Change \
                 or unset it."
            )));
        }
        self.unsaved_secrets.push((name.into(), secret));
        Ok(())
    }

    /// Leaves the typed secrets to the environment, for a machine without a keychain. Gives their names.
    pub fn drop_secrets(&mut self) -> Vec<String> {
        self.unsaved_secrets.drain(..).map(|(name, _)| name).collect()
    }

    /// A name for a new secret. It includes the profile's, since a variable in the environment comes
    /// first and must not reach another profile by accident.
    pub fn secret_name(&self, what: &str) -> String {
        let profile = self.get("profile.name").and_then(Value::as_str).unwrap_or_default();
        let name = format!("unstuck {profile} {what}").to_uppercase();
        let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let (name, taken) = (words.collect::<Vec<_>>().join("_"), secrets_in(&self.document));
        let mut names = [name.clone()].into_iter().chain((2..).map(|number| format!("{name}_{number}")));
        names.find(|name| !taken.contains(name)).expect("a config names fewer secrets than there are numbers")
    }

    /// Every secret that the file names, ready to be read.
    pub fn secrets(&self) -> Result<Vec<SecretEnv>> {
        let names = secrets_in(&self.document).into_iter();
        Ok(self.config()?.secrets.while_parsing(|| names.filter_map(|name| name.try_into().ok()).collect()))
    }

    /// What the file would mean if it were saved now.
    pub fn config(&self) -> Result<Config> {
        let config = Config::parse_file(&self.document.to_string(), self.path.clone())?;
        for (name, secret) in &self.unsaved_secrets {
            config.secrets.supply(name, secret.clone());
        }
        Ok(config)
    }

    /// Checks the config first, and replaces the file in one step or not at all.
    pub fn save(&mut self) -> Result<()> {
        let used_keychain = self.config()?.profile.keychain;
        let unwritable = |path: &Path, error| {
            Error::config(format!("Cannot write the config {}: {error}", path.display()))
        };
        if let Some(folder) = self.path.parent() {
            fs::create_dir_all(folder).map_err(|error| unwritable(&self.path, error))?;
        }
        if fs::read_to_string(&self.path).ok() != self.on_disk {
            return Err(Error::refused(format!(
                "{} has been changed meanwhile, so nothing was written.",
                self.path.display()
            )));
        }
        let keychain = Keychain::of(&self.path);
        let mut document = self.document.clone();
        if !self.unsaved_secrets.is_empty() {
            document.entry("profile").or_insert_with(toml_edit::table)["keychain"] = toml_edit::value(true);
        }
        // Through a link, the file that it points to is the one to replace.
        let target = self.path.canonicalize().unwrap_or_else(|_| self.path.clone());
        let draft = target.with_extension(format!("{}.tmp", uuid::Uuid::new_v4().simple()));
        let saved = write_like(&draft, &target, &document.to_string())
            .map_err(|error| unwritable(&target, error))
            .and_then(|()| self.unsaved_secrets.iter().try_for_each(|(name, it)| keychain.store(name, it)))
            .and_then(|()| fs::rename(&draft, &target).map_err(|error| unwritable(&target, error)));
        if saved.is_err() {
            let _ = fs::remove_file(&draft);
            return saved;
        }
        let named = secrets_in(&document);
        for unused in self.had_secrets.iter().filter(|name| used_keychain && !named.contains(name)) {
            if let Err(error) = keychain.forget(unused) {
                tracing::warn!("{unused} is still in the keychain. {error}");
            }
        }
        self.on_disk = Some(document.to_string());
        (self.document, self.had_secrets, self.unsaved_secrets) = (document, named, Vec::new());
        Ok(())
    }

    /// Takes the file's secrets out of the keychain, and renames it so that it is no longer found.
    pub fn retire(self) -> Result<()> {
        if self.config()?.profile.keychain {
            let keychain = Keychain::of(&self.path);
            self.had_secrets.iter().try_for_each(|name| keychain.forget(name))?;
        }
        let retired = self.path.with_extension(format!("removed-{}", chrono::Utc::now().format("%F-%H%M%S")));
        fs::rename(&self.path, retired)
            .map_err(|error| Error::config(format!("Cannot remove {}: {error}", self.path.display())))
    }
}

/// Gives the new file the permissions of `model` before it holds anything.
fn write_like(path: &Path, model: &Path, text: &str) -> io::Result<()> {
    let mut file = fs::File::create_new(path)?;
    if let Ok(permissions) = fs::metadata(model).map(|model| model.permissions()) {
        if permissions.readonly() {
            return Err(io::Error::other("it is read-only"));
        }
        file.set_permissions(permissions)?;
    }
    file.write_all(text.as_bytes())?;
    file.sync_all()
}

/// The values of all keys that end in `_env`.
fn secrets_in(document: &DocumentMut) -> Vec<String> {
    struct Names(Vec<String>);

    impl<'a> Visit<'a> for Names {
        fn visit_table_like_kv(&mut self, key: &'a str, item: &'a Item) {
            self.0.extend(item.as_str().filter(|_| key.ends_with("_env")).map(|name| name.trim().into()));
            visit_table_like_kv(self, key, item);
        }
    }

    let mut names = Names(Vec::new());
    names.visit_document(document);
    names.0
}
