//! Everything that is printed. Stored text may hold terminal escapes, so none of it goes out raw.

use std::io::{IsTerminal, Write};

use comfy_table::{Table, presets};
use serde::Serialize;
use unstuck_core::Error;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// Prints `value` as JSON, or else its text. A reader that has gone away, such as `head`, is no error.
    pub fn print<T: Serialize + ?Sized>(self, value: &T, text: impl FnOnce(&T) -> String) {
        let printed = match self.json {
            true => serde_json::to_string_pretty(value).expect("replies have string keys"),
            false => printable(text(value).trim_end()),
        };
        let _ = writeln!(std::io::stdout(), "{printed}");
    }

    /// Prints a piece of a file. False once its reader has gone away.
    pub fn raw(self, text: &str) -> bool {
        let mut out = std::io::stdout();
        if out.is_terminal() {
            out.write_all(printable(text).as_bytes())
        } else {
            out.write_all(text.as_bytes())
        }
        .is_ok()
    }

    /// For the person, beside whatever goes to standard output.
    pub fn remark(self, text: &str) {
        let _ = writeln!(std::io::stderr(), "{}", printable(text));
    }

    /// A remark that leaves the cursor on its line.
    pub fn prompt(self, text: &str) {
        let _ = write!(std::io::stderr(), "{}", printable(text));
    }

    pub fn error(self, error: &Error) {
        self.remark(&format!("error: {error}"));
        if self.json {
            self.print(&serde_json::json!({ "error": error }), |_| String::new());
        }
    }
}

fn printable(text: &str) -> String {
    text.replace("\r\n", "\n").replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}")
}

pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header);
    table.add_rows(rows.into_iter().map(|row| row.map(|cell| cell.replace(char::is_control, " "))));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.trim_fmt()
}
