//! The options that narrow a list or a bulk command.

use chrono::{Local, NaiveTime, Utc};
use clap::Args;
use serde::Serialize;
use unstuck_core::item::ListQuery;
use unstuck_core::time::{Timestamp, TypedTime};
use unstuck_core::{Error, Result};

#[derive(Args, Clone, Default, PartialEq, Serialize)]
#[command(next_help_heading = "Filters")]
pub struct Filter {
    /// Only those in this state
    #[arg(long)]
    pub state: Option<String>,

    /// Only those with this cause, as `attention --json` gives it
    #[arg(long)]
    cause: Option<String>,

    /// Only those of this destination, activity or source
    #[arg(long, value_name = "NAME")]
    place: Option<String>,

    /// An id, ordering key or email, or any text to look for
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,

    /// Only those from this time on: 2027-01-04, "2027-01-04 06:00" (local time), or an age such as 2h
    #[arg(long, value_name = "TIME")]
    from: Option<String>,

    /// Only those before this time
    #[arg(long, value_name = "TIME")]
    to: Option<String>,
}

impl Filter {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn query(self) -> Result<ListQuery> {
        let Self { state, cause, place, search, from, to } = self;
        // An unset shell variable must not select everything.
        for (option, text) in [("cause", &cause), ("place", &place), ("search", &search)] {
            if text.as_ref().is_some_and(|text| text.trim().is_empty()) {
                return Err(Error::invalid(format!("--{option} is empty.")));
            }
        }
        let (from, to) = (from.as_deref().map(moment).transpose()?, to.as_deref().map(moment).transpose()?);
        Ok(ListQuery { state, cause, place, search, from, to, ..ListQuery::default() })
    }
}

fn moment(typed: &str) -> Result<Timestamp> {
    if let Ok(age) = humantime::parse_duration(typed.trim().trim_end_matches(" ago")) {
        return Ok(Timestamp::from(Utc::now()) - age);
    }
    let TypedTime { exact, local, day } = TypedTime::parse(typed)?;
    let local =
        || Some(local.unwrap_or(day.and_time(NaiveTime::MIN)).and_local_timezone(Local).single()?.to_utc());
    exact.map(|exact| exact.to_utc()).or_else(local).map(Timestamp::from).ok_or_else(|| {
        Error::invalid(format!("The clocks change at `{typed}`. Add its offset, such as +01:00."))
    })
}
