//! A source's values, and exact ways from them to times and amounts and back.

use chrono::{DateTime, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, Offset, TimeDelta, TimeZone, Utc};
use chrono_tz::Tz;

use crate::config::source_sql::literal;
use crate::store::Engine;
use crate::time::Timestamp;

const JULIAN_1970: f64 = 2_440_587.5;
const DAY_MILLIS: f64 = 86_400_000.0;
/// The year 9999 stands for "never" in some tables. Later times have no RFC 3339 form.
const LATEST: Timestamp = Timestamp(253_402_214_400_000);

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Value {
    pub text: String,
    pub form: Form,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Form {
    Text,
    Number,
    Float,
    Uuid,
    /// A SQLite blob. Its text is hexadecimal.
    Bytes,
}

impl Value {
    /// The constant that equals it in its own column.
    pub fn literal(&self, engine: Engine) -> String {
        match self.form {
            // The brackets keep a minus from meeting another, which would start a comment.
            Form::Number | Form::Float if self.text.parse::<f64>().is_ok_and(f64::is_finite) => {
                format!("({})", self.text)
            }
            Form::Bytes => format!("X'{}'", self.text),
            _ => literal(engine, &self.text),
        }
    }

    /// A float keeps only the 15 digits that are sure, so that 0.1 + 0.2 is 0.3.
    pub fn decimal(&self) -> String {
        let float = self.text.parse::<f64>().ok().filter(|_| self.form == Form::Float);
        let sure = float.and_then(|float| format!("{float:.14e}").parse::<f64>().ok());
        sure.map_or_else(|| self.text.clone(), |sure| sure.to_string())
    }

    pub fn integer(&self) -> Option<i64> {
        self.text.parse().ok().filter(|_| self.form == Form::Number)
    }
}

/// How a column writes its times. A bound must be written the same way, or no index could serve it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Clock {
    Epoch { per_second: i64, as_text: bool },
    Julian,
    Written { separator: char, offset: Option<FixedOffset> },
    Day,
}

impl Clock {
    pub fn literal(self, time: Timestamp, zone: Tz) -> String {
        let utc = DateTime::<Utc>::from(time);
        match self {
            Self::Epoch { per_second, as_text } => {
                let count = utc.timestamp().saturating_mul(per_second);
                if as_text { format!("'{count}'") } else { count.to_string() }
            }
            Self::Julian => (time.0 as f64 / DAY_MILLIS + JULIAN_1970).to_string(),
            Self::Written { separator, offset } => {
                let local = utc.with_timezone(&offset.unwrap_or(utc.with_timezone(&zone).offset().fix()));
                let offset = offset.map(|offset| offset.to_string()).unwrap_or_default();
                format!("'{}{separator}{}{offset}'", local.date_naive(), local.format("%H:%M:%S"))
            }
            Self::Day => format!("'{}'", utc.with_timezone(&zone).date_naive()),
        }
    }
}

/// `Ok(None)` for the values that tables use in place of NULL.
pub fn time(value: &Value, zone: Tz) -> Result<Option<(Timestamp, Clock)>, &'static str> {
    const WRONG: &str = "is not a time";
    let text = value.text.trim();
    if matches!(text, "" | "0" | "-infinity") || text.starts_with("0001-01-01") {
        return Ok(None);
    }
    if text == "infinity" {
        return Ok(Some((LATEST, Clock::Written { separator: ' ', offset: None })));
    }
    let (time, clock) = match text.parse::<f64>() {
        Ok(days @ 2_400_000.0..2_500_000.0) => {
            (Timestamp(((days - JULIAN_1970) * DAY_MILLIS).round() as i64), Clock::Julian)
        }
        Ok(count) => {
            // From 1973 to 5138, a number's size tells its unit.
            let fits = |unit: &i64| (1e8..1e11).contains(&(count / *unit as f64));
            let per_second = [1, 1_000, 1_000_000, 1_000_000_000].into_iter().find(fits).ok_or(WRONG)?;
            let clock = Clock::Epoch { per_second, as_text: value.form == Form::Text };
            (Timestamp((count / per_second as f64 * 1000.0).round() as i64), clock)
        }
        Err(_) => written_time(text, zone).ok_or(WRONG)?,
    };
    Ok(Some((time.min(LATEST), clock)))
}

fn written_time(text: &str, zone: Tz) -> Option<(Timestamp, Clock)> {
    let in_zone = |local: NaiveDateTime| {
        // A time that the clocks skipped is read as the one an hour later.
        let exact = |local| zone.from_local_datetime(&local).earliest();
        Some(Timestamp::from(exact(local).or_else(|| exact(local + TimeDelta::hours(1)))?.to_utc()))
    };
    let (day, rest) = NaiveDate::parse_and_remainder(text, "%Y-%m-%d").ok()?;
    let Some(separator) = rest.chars().next() else {
        return Some((in_zone(day.and_time(NaiveTime::MIN))?, Clock::Day));
    };
    let rest = rest.strip_prefix([' ', 'T'])?;
    let (clock, rest) = ["%H:%M:%S%.f", "%H:%M"]
        .into_iter()
        .find_map(|form| NaiveTime::parse_and_remainder(rest, form).ok())?;
    let offset: FixedOffset = match rest.split_whitespace().next() {
        None => return Some((in_zone(day.and_time(clock))?, Clock::Written { separator, offset: None })),
        Some("Z" | "UTC") => Utc.fix(),
        Some(hours) if hours.len() == 3 => format!("{hours}:00").parse().ok()?,
        Some(offset) => offset.parse().ok()?,
    };
    let time = offset.from_local_datetime(&day.and_time(clock)).single()?.to_utc();
    Some((time.into(), Clock::Written { separator, offset: Some(offset) }))
}

/// A decimal number times ten to the `shift`, by its digits alone. Nothing is ever rounded.
pub fn scaled(text: &str, shift: usize) -> Result<i64, &'static str> {
    let text = text.trim();
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let is_digits = |part: &str| part.chars().all(|c| c.is_ascii_digit());
    if text.starts_with('-') {
        return Err("is negative");
    }
    if !is_digits(whole) || !is_digits(fraction) || whole.is_empty() && fraction.is_empty() {
        return Err("is not a number");
    }
    let fraction = fraction.trim_end_matches('0');
    if fraction.len() > shift {
        return Err("is not a whole number of the currency's smallest unit");
    }
    format!("0{whole}{fraction:0<shift$}").parse().map_err(|_| "is too large")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_time_is_read_and_can_be_written_back() {
        let paris = chrono_tz::Europe::Paris;
        let read = |text: &str| time(&Value { text: text.into(), form: Form::Number }, paris);
        for text in [
            "2026-07-01 10:00:00+00",
            "2026-07-01T10:00:00.000Z",
            "2026-07-01 15:30:00+05:30",
            "2026-07-01 10:00:00 +0000 UTC",
            "2026-07-01 12:00:00",
            "2026-07-01T12:00",
            "1782900000",
            "1782900000.0",
            "1782900000000",
            "1782900000000000",
            "1782900000000000000",
            "2461222.9166666665",
        ] {
            let (found, clock) = read(text).unwrap().unwrap();
            assert_eq!(found, Timestamp(1_782_900_000_000), "{text}");
            assert_eq!(
                read(clock.literal(found, paris).trim_matches('\'')).unwrap().unwrap().0,
                found,
                "{text}"
            );
        }
        assert_eq!(read("0"), Ok(None));
        for text in ["soon", "17", "01/07/2026", "2026-07-01 10:00:00 CEST", "NaN"] {
            assert_eq!(read(text), Err("is not a time"), "{text}");
        }
    }

    #[test]
    fn amounts_are_exact_or_refused() {
        for (text, shift, amount) in [
            ("19.99", 2, 1999),
            ("42", 2, 4200),
            (".5", 3, 500),
            ("4200.0000", 0, 4200),
            ("90071992547409.93", 2, 9_007_199_254_740_993),
        ] {
            assert_eq!(scaled(text, shift), Ok(amount), "{text}");
        }
        let sum = |form| scaled(&Value { text: (0.1 + 0.2).to_string(), form }.decimal(), 2);
        assert_eq!((sum(Form::Float), sum(Form::Number).ok()), (Ok(30), None));
        for text in ["19.999", "-1", "1,5", "", ".", "1e3", "99999999999999999999"] {
            assert!(scaled(text, 2).is_err(), "{text}");
        }
    }
}
