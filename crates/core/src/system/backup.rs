//! A copy of a SQLite database that is in use.

use std::path::Path;
use std::time::Duration;

use super::notice_restore;
use crate::store::{Engine, Location, Store, schema, sql};
use crate::{Error, Result};

const COPY_TIMEOUT: Duration = Duration::from_secs(6 * 3600);

/// Writes one consistent moment to a new file, which starts paused. The file appears whole or not at all.
pub async fn back_up(store: &Store, file: &Path) -> Result<()> {
    if store.engine() == Engine::Postgres {
        return Err(Error::invalid(
            "`unstuck backup` is for SQLite. Back PostgreSQL up with pg_dump: a restored dump starts paused too.",
        ));
    }
    schema::check(store).await?;
    // SQLite would apply a journal that an earlier file of this name has left.
    for ending in ["", "-wal", "-journal"] {
        let mut name = file.as_os_str().to_owned();
        name.push(ending);
        if Path::new(&name).symlink_metadata().is_ok() {
            return Err(Error::refused(format!(
                "{} exists, and a backup overwrites nothing.",
                name.display()
            )));
        }
    }
    let unwritable =
        |error: std::io::Error| Error::fault(format!("Cannot write {}: {error}", file.display()));
    let folder = std::path::absolute(file).map_err(unwritable)?.with_file_name("");
    // A folder of its own takes SQLite's side files with it.
    let workshop =
        tempfile::Builder::new().prefix(".unstuck-backup-").tempdir_in(&folder).map_err(unwritable)?;
    let draft = tempfile::NamedTempFile::new_in(&workshop).map_err(unwritable)?;
    copy(store, draft.path()).await.map_err(|error| Error::fault(format!("No backup was made. {error}")))?;
    draft.as_file().sync_all().map_err(unwritable)?;
    draft.persist_noclobber(file).map_err(|failed| unwritable(failed.error))?;
    #[cfg(unix)]
    std::fs::File::open(&folder).and_then(|folder| folder.sync_all()).map_err(unwritable)?;
    Ok(())
}

async fn copy(store: &Store, draft: &Path) -> Result<()> {
    let name = draft.to_str().ok_or_else(|| Error::invalid("The folder's name is not valid UTF-8."))?;
    let mut db = store.read().await?;
    db.allow(COPY_TIMEOUT);
    sql("VACUUM INTO $1").bind(name).execute(&mut db).await?;

    let copy = Store::lazy(Location::Sqlite(draft.to_owned()))?;
    let mut tx = copy.write().await?;
    sql("UPDATE unstuck_pause SET home = 'elsewhere'").execute(&mut tx).await?;
    notice_restore(&mut tx).await?;
    tx.commit().await?;
    // VACUUM INTO leaves it with a rollback journal. Switching comes last, so that all of it is in the one file.
    copy.read().await?.script("PRAGMA journal_mode = WAL").await?;
    copy.close().await;
    Ok(())
}
