use std::collections::BTreeMap;
use std::fs;

use ts_rs::TS;
use unstuck_core::Error;
use unstuck_core::api::{Request, Response};
use unstuck_core::setup::{SetupRequest, SetupResponse};

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../ui/src/api/generated.ts");

#[test]
fn generated_types_are_current() {
    let folder = tempfile::tempdir().unwrap();
    // Ids are strings. The numbers are counts, versions and amounts, all far below 2^53.
    let config = ts_rs::Config::new().with_large_int("number").with_out_dir(folder.path());
    Request::export_all(&config).unwrap();
    Response::export_all(&config).unwrap();
    SetupRequest::export_all(&config).unwrap();
    SetupResponse::export_all(&config).unwrap();
    Error::export_all(&config).unwrap();

    let paths = fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().path());
    let files: BTreeMap<_, _> = paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect();
    let lines =
        files.values().flat_map(|file| file.lines().skip(1)).filter(|line| !line.starts_with("import "));
    let body: String = lines.map(|line| format!("{}\n", line.trim_end())).collect();
    let types = format!("// Generated from the Rust API by `make types`. Do not edit.\n{body}");
    // One variant a line keeps changes readable.
    let types = types.replace(" | { \"", "\n  | { \"").replace("\" | \"", "\"\n  | \"");

    if std::env::var_os("UNSTUCK_WRITE_TYPES").is_some() {
        fs::write(FILE, &types).unwrap();
    }
    assert!(
        fs::read_to_string(FILE).unwrap() == types,
        "ui/src/api/generated.ts is out of date: run `make types`"
    );
}
