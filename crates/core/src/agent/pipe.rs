//! The lines that a supervisor and its agent exchange over standard input and output.

use std::io::Write;

/// From the agent's watchdog thread, at every tick.
pub(super) const ALIVE: &str = "alive";
/// From the agent, followed by the cause, when it is about to end abnormally.
pub(super) const ENDING: &str = "ending ";
/// From the supervisor: hang a loop, as a drill for the watchdog.
pub(super) const STALL: &str = "stall";

/// A supervisor that is gone shows up as the end of standard input, so a failed write needs no handling.
pub(super) fn tell_supervisor(line: &str) {
    let _ = writeln!(std::io::stdout(), "{line}");
}
