//! Just enough reading of a source's SQL to find its placeholders, and to keep it to one statement.

use crate::store::Engine;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Piece<'a> {
    /// A keyword or a bare name.
    Word(&'a str),
    /// `:name`, without its colon.
    Placeholder(&'a str),
    Comment,
    /// A string, a quoted name, a space or a sign.
    Other(&'a str),
}

pub fn pieces(mut sql: &str) -> Result<Vec<Piece<'_>>, &'static str> {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    let word = |text: &str| text.find(|c| !in_word(c) && c != '$').unwrap_or(text.len());
    let mut pieces = Vec::new();
    while let Some(first) = sql.chars().next() {
        let rest = &sql[first.len_utf8()..];
        let through = |skip: usize, end: &str| {
            sql[skip..].find(end).map(|at| skip + at + end.len()).ok_or("with a quote or a comment left open")
        };
        let dollar_tag = rest.find(|c| !in_word(c)).filter(|at| rest[*at..].starts_with('$'));
        let other = |length: usize| (Piece::Other(&sql[..length]), length);
        let (piece, length) = match (first, dollar_tag) {
            ('e' | 'E', _) if rest.starts_with('\'') => other(escaped_string(sql)?),
            ('\'', _) => other(through(1, "'")?),
            ('"', _) => other(through(1, "\"")?),
            ('$', Some(tag)) => other(through(tag + 2, &sql[..tag + 2])?),
            ('-', _) if rest.starts_with('-') => {
                (Piece::Comment, sql.find(['\n', '\r']).unwrap_or(sql.len()))
            }
            ('/', _) if rest.starts_with('*') => (Piece::Comment, through(2, "*/")?),
            (':', _) if rest.starts_with(':') => other(2),
            (':', _) if rest.starts_with(char::is_alphabetic) => {
                (Piece::Placeholder(&rest[..word(rest)]), word(rest) + 1)
            }
            _ if in_word(first) => (Piece::Word(&sql[..word(sql)]), word(sql)),
            _ => other(first.len_utf8()),
        };
        pieces.push(piece);
        sql = &sql[length..];
    }
    Ok(pieces)
}

/// The length of the `E'…'` at the start of `sql`.
fn escaped_string(sql: &str) -> Result<usize, &'static str> {
    let (bytes, mut at) = (sql.as_bytes(), 2);
    loop {
        at += match (bytes.get(at).ok_or("with a quote left open")?, bytes.get(at + 1)) {
            (b'\\', _) | (b'\'', Some(b'\'')) => 2,
            (b'\'', _) => return Ok(at + 1),
            _ => 1,
        };
    }
}

/// The statement without its comments and its last semicolon, with each placeholder as `fill` gives it.
/// A second statement could end the transaction that confines the first.
pub fn filled(sql: &str, fill: impl Fn(&str) -> String) -> Result<String, &'static str> {
    let (mut text, mut ended) = (String::new(), false);
    for piece in pieces(sql)? {
        match piece {
            Piece::Comment => text.push(' '),
            Piece::Other(";") => ended = true,
            Piece::Other(space) if space.trim().is_empty() => text += space,
            _ if ended => return Err("of more than one statement"),
            Piece::Placeholder(name) => text += &fill(name),
            Piece::Word(piece) | Piece::Other(piece) => text += piece,
        }
    }
    Some(text.trim().to_owned()).filter(|text| !text.is_empty()).ok_or("with no SQL in it")
}

pub fn single(sql: &str) -> Result<String, &'static str> {
    filled(sql, |name| format!(":{name}"))
}

/// A name, with its letter case, as both engines take it.
pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// Text as a constant. It has no type, so PostgreSQL compares it with a uuid or an enum, and by index.
pub fn literal(engine: Engine, text: &str) -> String {
    let text = text.replace('\0', "\u{fffd}").replace('\'', "''");
    match engine {
        Engine::Sqlite => format!("'{text}'"),
        Engine::Postgres => format!("E'{}'", text.replace('\\', "\\\\")),
    }
}

/// `orders`, `shop.Orders` or `"my.shop"."Orders"`, quoted.
pub fn table(name: &str) -> Result<String, &'static str> {
    let mut in_quotes = false;
    let parts = name.split(|c| {
        in_quotes ^= c == '"';
        c == '.' && !in_quotes
    });
    let bare = |part: &str| match part.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inside) => inside.replace("\"\"", "\""),
        None => part.to_owned(),
    };
    let parts: Vec<_> = parts.map(|part| bare(part.trim())).collect();
    if in_quotes || parts.len() > 2 || parts.iter().any(String::is_empty) {
        return Err("that is not a name such as \"orders\" or \"shop.orders\"");
    }
    Ok(parts.iter().map(|part| quoted(part)).collect::<Vec<_>>().join("."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_real_placeholders_are_filled() {
        let sql = "UPDATE t SET a = ':id;', b = $x$:id;$x$, c = E'\\':id', \":id\" = d::text /* :id */ WHERE id = :id; -- ;x";
        assert_eq!(
            filled(sql, |_| "7".into()).unwrap(),
            "UPDATE t SET a = ':id;', b = $x$:id;$x$, c = E'\\':id', \":id\" = d::text   WHERE id = 7"
        );
        assert_eq!(single("SELECT 1; COMMIT"), Err("of more than one statement"));
        assert_eq!(single("SELECT 'a"), Err("with a quote or a comment left open"));
    }

    #[test]
    fn a_table_is_quoted_part_by_part() {
        assert_eq!(table(" shop.Orders ").unwrap(), r#""shop"."Orders""#);
        assert_eq!(table(r#""my.shop"."a""b""#).unwrap(), r#""my.shop"."a""b""#);
        assert!(table("a.b.c").is_err() && table("").is_err());
    }
}
