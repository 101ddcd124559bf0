use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

const INPUTS: [&str; 5] = ["src", "index.html", "package-lock.json", "tsconfig.json", "vite.config.ts"];

fn main() -> io::Result<()> {
    for input in INPUTS {
        println!("cargo::rerun-if-changed={input}");
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    let built = out.join("dist");

    let modified = |path| fs::metadata(path).and_then(|file| file.modified()).ok();
    // npm writes this copy of the lockfile when an install has finished.
    if modified("node_modules/.package-lock.json") < modified("package-lock.json") {
        run(npm().args(["ci", "--include=dev"]))?;
    }
    run(npm().args(["run", "build", "--", "--emptyOutDir", "--outDir"]).arg(&built))?;
    fs::write(out.join("files.rs"), table(&built)?)
}

fn npm() -> Command {
    Command::new(if cfg!(windows) { "npm.cmd" } else { "npm" })
}

fn run(command: &mut Command) -> io::Result<()> {
    let cause = match command.stdout(io::stderr()).status() {
        Ok(status) if status.success() => return Ok(()),
        Ok(status) => status.to_string(),
        Err(error) => error.to_string(),
    };
    Err(io::Error::other(format!(
        "{command:?} failed: {cause}. The window needs Node.js 20.19 or later, with npm. \
         `--no-default-features` builds without the window."
    )))
}

fn table(folder: &Path) -> io::Result<String> {
    let mut rows = Vec::new();
    for file in fs::read_dir(folder)? {
        let file = file?;
        let path = format!("/{}", file.file_name().display());
        rows.push(format!("({path:?}, include_bytes!({:?}))", file.path()));
    }
    rows.sort();
    Ok(format!("&[{}]", rows.join(",")))
}
