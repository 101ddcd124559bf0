/// Says where a config is wrong and, for an unknown key, what was probably meant. It never quotes the
/// line, which may hold a password.
pub(super) fn mistake(text: &str, error: &toml::de::Error) -> String {
    let message = error.message().trim();
    let explained = nearest_key(message).unwrap_or_else(|| message.replace("missing field", "missing key"));
    match error.span() {
        Some(span) => {
            let line = text.bytes().take(span.start).filter(|byte| *byte == b'\n').count() + 1;
            format!("line {line}: {explained}")
        }
        None => explained,
    }
}

/// Serde words it "unknown field `x`, expected one of `a`, `b`".
fn nearest_key(message: &str) -> Option<String> {
    let mut quoted = message.strip_prefix("unknown field ")?.split('`').skip(1).step_by(2);
    let unknown = quoted.next()?;
    let valid: Vec<_> = quoted.collect();
    let likeness = |key: &str| strsim::jaro_winkler(&unknown.to_lowercase(), key);
    let nearest = valid.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))?;
    Some(format!(
        "unknown key `{unknown}`; the nearest valid key is `{nearest}` (valid here: {})",
        valid.join(", ")
    ))
}
