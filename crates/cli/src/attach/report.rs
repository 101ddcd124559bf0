//! A study of a table, as text.

use unstuck_core::cause::count_of;
use unstuck_core::config::{ConfigFile, SourceKind};
use unstuck_core::sources::attach::{AmountExample, Matching, Status, Study};

use crate::output::table;

pub fn mapping(study: &Study) -> String {
    let what = study.preset.map_or_else(|| study.kind.to_string(), |preset| format!("the jobs of {preset}"));
    let columns = study
        .columns
        .iter()
        .filter_map(|(field, column)| Some(format!("\n  {field:16}{}", column.as_ref()?)));
    format!("{} holds {what}.{}", study.table, columns.collect::<String>())
}

pub fn describe(study: &Study) -> String {
    let mut lines = vec![mapping(study)];
    for stage in &study.stages {
        let statuses: Vec<_> =
            study.statuses.iter().filter(|it| it.stage == Some(*stage)).map(status).collect();
        lines.extend(
            (!statuses.is_empty()).then(|| format!("  {:16}{}", format!("is {stage}"), statuses.join(", "))),
        );
    }
    lines.extend(study.filter.iter().map(|filter| format!("  {:16}{filter}", "only where")));
    let rows = study.rows.iter().map(|row| {
        let created_at = row.created_at.map(|time| time.to_string());
        let detail = row.detail.as_ref().map(|detail| detail.chars().take(60).collect());
        [Some(row.id.clone()), created_at, row.stage.map(|stage| stage.to_string()), row.what.clone(), detail]
            .map(Option::unwrap_or_default)
    });
    let [what, detail] =
        if study.kind == SourceKind::Orders { ["AMOUNT", "EMAIL"] } else { ["TOPIC", "ERROR"] };
    if !study.rows.is_empty() {
        lines.push(format!("\n{}\n", table(["ID", "CREATED", "STATE", what, detail], rows)));
    }
    lines.extend(study.unreadable.iter().map(|row| format!("Row {} cannot be read: {}.", row.id, row.why)));
    lines.extend(study.matching.map(|Matching { paid, matched }| match paid {
        0 => "No recent order is marked paid, so none could be matched with a payment.".into(),
        _ => format!(
            "{matched} of the newest {} match a payment ({}%).",
            count_of(paid as i64, "paid order"),
            matched * 100 / paid
        ),
    }));
    lines.extend(study.notes.iter().cloned());
    lines.join("\n") + "\n"
}

pub fn status(Status { value, rows, .. }: &Status) -> String {
    let value = if value.is_empty() { "NULL" } else { value };
    if *rows == 0 { value.into() } else { format!("{value} ({})", count_of(*rows, "row")) }
}

pub fn units(study: &Study) -> String {
    match &study.amount_example {
        Some(AmountExample { stored, as_minor: Some(as_minor), as_major }) => {
            format!("Is the amount {stored} in minor units ({as_minor}) or major ones ({as_major})?")
        }
        Some(AmountExample { stored, as_major, .. }) => {
            format!("The amount {stored} is {as_major} in major units. Minor or major?")
        }
        None => "Are amounts in minor units (4200 is $42.00) or major ones (42.00 is)?".into(),
    }
}

pub fn next_steps(file: &ConfigFile, studies: &[Study], unkept: &[String]) -> String {
    let mut lines =
        vec![format!("Added {} to {}.", count_of(studies.len() as i64, "source"), file.path().display())];
    lines.extend(unkept.iter().map(|name| {
        format!(
            "The password is not in it, and no keychain would take it: set the environment variable {name}."
        )
    }));
    let lacks_stripe = file.config().is_ok_and(|config| config.stripe.is_none());
    if lacks_stripe && studies.iter().any(|study| study.kind == SourceKind::Orders) {
        lines.push(
            "To compare orders with payments, add a line `[stripe]` to it and set STRIPE_API_KEY.".into(),
        );
    }
    lines.push(
        "Next, `unstuck doctor` checks it. Then start or restart `unstuck agent`, or open the window.".into(),
    );
    lines.join("\n")
}
