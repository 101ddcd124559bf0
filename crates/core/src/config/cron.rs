//! When an activity is due: a cron pattern, read in a time zone.

use chrono::{DateTime, SubsecRound, Utc};
use chrono_tz::{TZ_VARIANTS, Tz};
use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Year};
use serde::{Deserialize, Serialize};

use crate::time::Timestamp;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pattern {
    text: String,
    cron: Cron,
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        const EXAMPLE: &str = "write five cron fields, such as \"0 6 * * *\", or six with seconds first";
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        // Under this rule "30 2,14 * * *" also runs once on a night when the clocks change.
        let parser = CronParser::builder().fixed_time_rule(FixedTimeRule::NoWildcard);
        let cron = parser.year(Year::Disallowed).sloppy_ranges(true).build().parse(&text);
        let cron = cron.map_err(|error| format!("`{text}` is not a schedule ({error}): {EXAMPLE}"))?;
        match cron.find_next_occurrence(&DateTime::UNIX_EPOCH, true) {
            Ok(_) => Ok(Self { text, cron }),
            Err(_) => Err(format!("`{text}` names a day that never comes")),
        }
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.text
    }
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Zone(pub Tz);

impl TryFrom<String> for Zone {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let wanted = text.trim().replace(' ', "_");
        let known = || TZ_VARIANTS.into_iter().find(|zone| zone.name().eq_ignore_ascii_case(&wanted));
        wanted.parse().ok().or_else(known).map(Self).ok_or_else(|| {
            let likeness =
                |zone: &Tz| strsim::sorensen_dice(&wanted.to_lowercase(), &zone.name().to_lowercase());
            let nearest = TZ_VARIANTS.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
            format!("`{text}` is not an IANA time zone; the nearest is `{}`", nearest.unwrap_or_default())
        })
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Timing {
    pub pattern: Pattern,
    pub zone: Zone,
}

impl Timing {
    pub fn after(&self, time: Timestamp) -> Timestamp {
        let next = self.pattern.cron.find_next_occurrence(&self.local(time), false);
        next.map_or(DateTime::<Utc>::MAX_UTC, |next| next.to_utc()).into()
    }

    pub fn at_or_before(&self, time: Timestamp) -> Timestamp {
        let last = self.pattern.cron.find_previous_occurrence(&self.local(time), true);
        last.map_or(DateTime::UNIX_EPOCH, |last| last.to_utc()).into()
    }

    pub fn before(&self, time: Timestamp) -> Timestamp {
        self.at_or_before(Timestamp(time.0 - 1))
    }

    /// `first`, and every scheduled time after it.
    pub fn times_from(&self, first: Timestamp) -> impl Iterator<Item = Timestamp> {
        std::iter::successors(Some(first), |time| Some(self.after(*time)))
    }

    /// In whole seconds, as every scheduled time is.
    pub fn local(&self, time: Timestamp) -> DateTime<Tz> {
        DateTime::<Utc>::from(time).trunc_subsecs(0).with_timezone(&self.zone.0)
    }

    pub fn text(&self) -> &str {
        &self.pattern.text
    }

    /// "At 06:00 (Europe/Paris)".
    pub fn in_words(&self) -> String {
        format!("{} ({})", self.pattern.cron.describe().trim_end_matches('.'), self.zone.0)
    }

    /// "today at 06:00 CET", "on Mon 4 Jan at 06:00:30 CET".
    pub fn time_in_words(&self, time: Timestamp, now: Timestamp) -> String {
        let local = self.local(time);
        let day = match (local.date_naive() - self.local(now).date_naive()).num_days() {
            -1 => "yesterday".into(),
            0 => "today".into(),
            1 => "tomorrow".into(),
            -180..180 => local.format("on %a %-d %b").to_string(),
            _ => local.format("on %-d %b %Y").to_string(),
        };
        format!("{day} at {}", local.format(if time.0 % 60_000 == 0 { "%H:%M %Z" } else { "%H:%M:%S %Z" }))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn timing(pattern: &str, zone: &str) -> Timing {
        Timing { pattern: pattern.to_owned().try_into().unwrap(), zone: zone.to_owned().try_into().unwrap() }
    }

    fn at(text: &str) -> Timestamp {
        text.parse::<DateTime<Utc>>().unwrap().into()
    }

    /// The day before each change of the clocks. Lord Howe's is half an hour, and Havana's is at midnight.
    const CHANGES: [(&str, &str); 8] = [
        ("America/New_York", "2027-03-13T17:00:00Z"),
        ("America/New_York", "2027-11-06T17:00:00Z"),
        ("Europe/Paris", "2027-03-27T12:00:00Z"),
        ("Europe/Paris", "2027-10-30T12:00:00Z"),
        ("Australia/Lord_Howe", "2027-04-03T02:00:00Z"),
        ("Australia/Lord_Howe", "2027-10-02T02:00:00Z"),
        ("America/Havana", "2027-03-13T17:00:00Z"),
        ("America/Havana", "2027-11-06T17:00:00Z"),
    ];

    fn day_of_times(timing: &Timing, from: Timestamp) -> Vec<Timestamp> {
        let until = from + Duration::from_secs(86_400);
        timing.times_from(timing.after(from)).take_while(|time| *time <= until).collect()
    }

    #[test]
    fn when_the_clocks_change_fixed_times_come_once_and_intervals_have_no_gap() {
        for (zone, from) in CHANGES {
            for (pattern, count) in [
                ("30 0 * * *", 1),
                ("30 1 * * *", 1),
                ("15 2 * * *", 1),
                ("30 2,6 * * *", 2),
                ("* * * * *", 1440),
            ] {
                let times = day_of_times(&timing(pattern, zone), at(from));
                assert_eq!(times.len(), count, "{pattern} in {zone} after {from}");
            }
        }
    }

    #[test]
    fn looking_back_finds_the_same_times_as_looking_ahead() {
        for (zone, from) in CHANGES {
            for pattern in ["30 0 * * *", "30 1 * * *", "30 2 * * *", "0,30 1-3 * * *", "*/20 * * * *"] {
                let timing = timing(pattern, zone);
                let mut times = day_of_times(&timing, at(from));
                times.insert(0, timing.at_or_before(at(from)));
                for now in
                    (0..144).map(|step| at(from) + Duration::from_millis(step * 600_000 + step % 2 * 500))
                {
                    let last = times.iter().rfind(|time| **time <= now);
                    assert_eq!(Some(&timing.at_or_before(now)), last, "{pattern} in {zone} at {now}");
                }
            }
        }
    }

    #[test]
    fn times_read_as_words_in_their_own_zone() {
        let timing = timing(" 0  6 * * * ", " europe/paris");
        let now = at("2027-01-01T23:30:00Z");
        let words: Vec<_> = timing
            .times_from(timing.after(now))
            .take(3)
            .map(|time| timing.time_in_words(time, now))
            .collect();
        assert_eq!(words, ["today at 06:00 CET", "tomorrow at 06:00 CET", "on Mon 4 Jan at 06:00 CET"]);
        assert_eq!(timing.in_words(), "At 06:00 (Europe/Paris)");
    }
}
