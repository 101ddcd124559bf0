//! The window's files, which `build.rs` builds with Vite.

/// Each file's path, with a leading slash, and its content.
pub static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/files.rs"));
