//! What every child process needs, whatever the operating system.

use tokio::process::Command;

/// Gives it a group of its own, which neither Ctrl-C in a terminal nor a signal to this group reaches.
pub fn set_apart(command: &mut Command) {
    #[cfg(unix)]
    command.process_group(0);
    #[cfg(windows)]
    {
        const CREATE_NEW_PROCESS_GROUP: u32 = 0x0000_0200;
        const CREATE_NO_WINDOW: u32 = 0x0800_0000;
        // With no terminal to share, Windows would open a console window for it.
        let in_terminal = std::io::IsTerminal::is_terminal(&std::io::stderr());
        command.creation_flags(if in_terminal { CREATE_NEW_PROCESS_GROUP } else { CREATE_NO_WINDOW });
    }
}
