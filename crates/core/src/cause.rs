//! Turns failures into short sentences that people can read and screens can group.

use std::any::Any;

const MAX_CHARS: usize = 300;

/// One printable line of bounded length.
pub fn readable(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let mut chars = words.flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let mut line: String = chars.by_ref().take(MAX_CHARS).collect();
    if chars.next().is_some() {
        line.push('…');
    }
    line
}

pub fn in_address(c: char) -> bool {
    c.is_alphanumeric() || "@._+-'".contains(c)
}

fn without_addresses(line: &str) -> String {
    let hidden = |piece: &str| {
        let word = piece.trim_matches(|c: char| !c.is_alphanumeric());
        let is_address = word.split_once('@').is_some_and(|(_, host)| host.contains('.'));
        if is_address { piece.replacen(word, "#", 1) } else { piece.to_owned() }
    };
    line.split_inclusive(|c| !in_address(c)).map(hidden).collect()
}

/// Replaces ids, numbers and email addresses with `#`, so that failures of one kind read the same.
/// An HTTP status says which kind it is, so it stays.
pub fn normalise(text: &str) -> String {
    let line = without_addresses(&readable(text));
    let mut normal = String::with_capacity(line.len());
    let in_token = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
    for piece in line.split_inclusive(|c| !in_token(c)) {
        let token = piece.trim_end_matches(|c| !in_token(c));
        let varies = token.contains(|c: char| c.is_ascii_digit()) && !normal.ends_with("HTTP ");
        normal.push_str(if varies { "#" } else { token });
        normal.push_str(&piece[token.len()..]);
    }
    normal
}

pub fn of_panic(panic: &(dyn Any + Send)) -> String {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    readable(&format!("panicked: {}", text.unwrap_or("no message")))
}

pub fn capitalised(text: &str) -> String {
    let mut chars = text.chars();
    chars.next().into_iter().flat_map(char::to_uppercase).chain(chars).collect()
}

/// "1 message", "1,204 messages".
pub fn count_of(count: i64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count.unsigned_abs()), if count == 1 { "" } else { "s" })
}

/// "1,204".
pub fn grouped(number: u64) -> String {
    let mut digits = number.to_string();
    for at in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(at, ',');
    }
    digits
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_and_numbers_are_normalised_away_but_the_status_stays() {
        assert_eq!(
            normalise("HTTP 503 Service Unavailable: order ord_81f locked for 30s (node 10.0.0.7)"),
            "HTTP 503 Service Unavailable: order # locked for # (node #.#.#.#)"
        );
        assert_eq!(
            normalise("No mailbox 'ana.o84@x.com', or <bo@y.org>. Ask @ops."),
            "No mailbox '#', or <#>. Ask @ops."
        );
    }

    #[test]
    fn a_cause_is_one_bounded_line() {
        assert_eq!(readable(" a\0b\r\n\x1b[0m  c "), "a b [0m c");
        assert_eq!(readable(&"é".repeat(301)), format!("{}…", "é".repeat(300)));
    }

    #[test]
    fn counts_have_separators_and_plurals() {
        let counts = [1, 999, 1_204, 120_400, 5_000_000].map(|count| count_of(count, "run"));
        assert_eq!(counts, ["1 run", "999 runs", "1,204 runs", "120,400 runs", "5,000,000 runs"]);
    }
}
