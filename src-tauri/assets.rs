//! Serves the window's files from the binary.

use std::borrow::Cow;

use tauri::utils::assets::{AssetKey, AssetsIter, CspHash};
use tauri::{Assets, Runtime};
use unstuck_ui::FILES;

pub struct Embedded;

impl<R: Runtime> Assets<R> for Embedded {
    fn get(&self, key: &AssetKey) -> Option<Cow<'_, [u8]>> {
        FILES.iter().find(|(path, _)| *path == key.as_ref()).map(|&(_, bytes)| bytes.into())
    }

    fn iter(&self) -> Box<AssetsIter<'_>> {
        Box::new(FILES.iter().map(|&(path, bytes)| (path.into(), bytes.into())))
    }

    /// The page has no inline script or style to allow.
    fn csp_hashes(&self, _: &AssetKey) -> Box<dyn Iterator<Item = CspHash<'_>> + '_> {
        Box::new(std::iter::empty())
    }
}
