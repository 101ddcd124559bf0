#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

// Handed over from here, so that a change to the window recompiles nothing else.
#[cfg(feature = "ui")]
use unstuck_ui::FILES;
#[cfg(not(feature = "ui"))]
const FILES: unstuck_cli::Files = &[];

fn main() -> std::process::ExitCode {
    unstuck_cli::main(FILES)
}
