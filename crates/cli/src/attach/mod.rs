//! `unstuck attach`: proposes sources, has their questions answered by flags or at the prompt, and writes them.

mod interview;
mod report;

use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use unstuck_core::config::{AmountUnit, Config, ConfigFile, Field, SourceKind, Stage};
use unstuck_core::setup::Profiles;
use unstuck_core::sources::attach::{Attachment, Choices, Doubt, FoundTable, Password, Question, Study};
use unstuck_core::store::Location;
use unstuck_core::{Error, Result};

use self::interview::Interview;
use crate::output::Output;

#[derive(Args)]
#[command(after_help = "Where several tables are proposed, the options for a table apply to the first.")]
pub struct Attach {
    /// postgres://user@host/name, or a SQLite file
    address: String,
    /// Take the proposal without asking. It stops where it would have to guess about money or alarms
    #[arg(long, short)]
    yes: bool,
    /// The environment variable that holds the database's password
    #[arg(long, value_name = "NAME")]
    password_env: Option<String>,
    /// Attach only this table [default: every table that is recognised]
    #[arg(long, value_name = "NAME")]
    table: Option<String>,
    /// The zone of times that are stored without one [default: UTC]
    #[arg(long, value_name = "ZONE")]
    timezone: Option<String>,
    /// Let Retry change the table of a recognised job queue
    #[arg(long)]
    allow_retry: bool,
    #[command(flatten)]
    first: ForTable,
}

#[derive(Args)]
#[command(next_help_heading = "Options for a table")]
struct ForTable {
    /// What it holds: orders, messages or runs
    #[arg(long, requires = "table")]
    kind: Option<SourceKind>,
    /// The source's name [default: the table's]
    #[arg(long)]
    name: Option<String>,
    /// Such as amount=grand_total or done_at=none. May be repeated
    #[arg(long, value_name = "FIELD=COLUMN", value_parser = mapping)]
    column: Vec<(Field, String)>,
    /// The statuses that mean open, such as new,pending. NULL stands for none
    #[arg(long, value_name = "VALUES", value_delimiter = ',', allow_negative_numbers = true)]
    open: Vec<String>,
    /// The statuses of an order that is paid
    #[arg(long, value_name = "VALUES", value_delimiter = ',', allow_negative_numbers = true)]
    paid: Vec<String>,
    /// The statuses that mean failed. For an order also cancelled and refunded
    #[arg(long, value_name = "VALUES", value_delimiter = ',', allow_negative_numbers = true)]
    failed: Vec<String>,
    /// The statuses of a message or run that is under way
    #[arg(long, value_name = "VALUES", value_delimiter = ',', allow_negative_numbers = true)]
    running: Vec<String>,
    /// The statuses of a message that is sent, or a run that succeeded
    #[arg(long, value_name = "VALUES", value_delimiter = ',', allow_negative_numbers = true)]
    done: Vec<String>,
    /// The statuses of a message or run that was given up
    #[arg(long, value_name = "VALUES", value_delimiter = ',', allow_negative_numbers = true)]
    cancelled: Vec<String>,
    /// minor if 4200 means $42.00, major if 42.00 does
    #[arg(long, value_name = "UNIT")]
    amount_unit: Option<AmountUnit>,
    /// For orders that name none, such as usd
    #[arg(long, value_name = "CODE")]
    currency: Option<String>,
    /// An SQL condition for the rows to watch, such as the orders paid through Stripe, or none
    #[arg(long, value_name = "SQL")]
    filter: Option<String>,
    /// A row's page in your own admin, with {id}
    #[arg(long, value_name = "URL")]
    link: Option<String>,
}

fn mapping(text: &str) -> Result<(Field, String)> {
    let (field, column) =
        text.split_once('=').ok_or_else(|| Error::invalid("write it like amount=grand_total"))?;
    Ok((field.trim().replace('-', "_").parse()?, unless("none", column)))
}

/// Empty for the word that stands for nothing.
fn unless(nothing: &str, text: &str) -> String {
    Some(text.trim()).filter(|text| !text.eq_ignore_ascii_case(nothing)).unwrap_or_default().into()
}

impl ForTable {
    fn choices(self) -> Result<Choices> {
        let Self { kind, name, amount_unit, currency, link, .. } = self;
        let filter = self.filter.map(|filter| unless("none", &filter));
        let columns = self.column.into_iter().collect();
        let mut choices =
            Choices { kind, name, columns, amount_unit, currency, filter, link, ..Choices::default() };
        for (stage, values) in [
            (Stage::Open, self.open),
            (Stage::Paid, self.paid),
            (Stage::Failed, self.failed),
            (Stage::Running, self.running),
            (Stage::Done, self.done),
            (Stage::Cancelled, self.cancelled),
        ] {
            for value in values {
                if choices
                    .statuses
                    .insert(unless("null", &value).to_lowercase(), stage)
                    .is_some_and(|other| other != stage)
                {
                    return Err(Error::invalid(format!("The status `{value}` was given two meanings.")));
                }
            }
        }
        Ok(choices)
    }
}

pub async fn run(named: Option<PathBuf>, arguments: Attach, output: Output) -> Result<()> {
    let path = match named {
        Some(path) => path,
        None => Config::find(None)?
            .file
            .map_or_else(|| Profiles::of_this_user().map(|all| all.default_file()), Ok)?,
    };
    let here =
        std::env::current_dir().map_err(|error| Error::fault(format!("No current folder: {error}")))?;
    let password = match arguments.password_env {
        Some(name) => {
            Password::Named(name.try_into().map_err(|why| Error::invalid(format!("--password-env: {why}.")))?)
        }
        None => Password::Unneeded,
    };
    let address = Location::typed(&arguments.address, &here)?;
    let mut attachment = Attachment::begin(ConfigFile::open(&path)?, &address, password).await?;
    let interview = (!arguments.yes).then_some(Interview(output));
    let mut first = arguments.first.choices()?;
    let found = attachment.tables();
    let mut tables: Vec<_> = found.iter().filter(|it| it.proposed).map(|it| it.table.clone()).collect();
    let orders = || found.iter().filter(|it| it.kind == Some(SourceKind::Orders));
    let has_rivals = orders().count() > 1 && !orders().any(|it| it.proposed || it.attached);
    match (arguments.table, &interview) {
        (Some(table), _) => tables = vec![table],
        (None, Some(interview)) if has_rivals || tables.is_empty() => {
            tables.insert(0, interview.choose_table(&found, &mut first)?)
        }
        (None, None) if has_rivals || !found.iter().any(|it| it.proposed || it.attached) => {
            return Err(name_a_table(&found));
        }
        (None, _) => {}
    }

    let (mut chosen, mut studies, mut first) = (Vec::new(), Vec::new(), Some(first));
    for table in tables {
        let (timezone, allow_retry) = (arguments.timezone.clone(), arguments.allow_retry);
        let mut choices = Choices { table, timezone, allow_retry, ..first.take().unwrap_or_default() };
        let study = match &interview {
            Some(interview) => interview.about(&mut attachment, &mut choices).await?,
            None => Some(attachment.study(&choices).await?),
        };
        studies.extend(study.inspect(|_| chosen.push(choices)));
    }
    if let Some(refusal) = unsettled(&studies) {
        return Err(Error::invalid(refusal));
    }
    if studies.is_empty() {
        output.print(&json!({ "config": path, "sources": [] }), |_| "There is nothing new to attach.".into());
        return Ok(());
    }
    let mut file = attachment.finish(&chosen).await?;
    if let Some(interview) = interview
        && !interview.confirm(&format!("Write this to {}?", path.display()))?
    {
        return Err(Error::refused("Nothing was written."));
    }
    let unkept = save(&mut file)?;
    output.print(&json!({ "config": file.path(), "sources": studies, "variables_to_set": unkept }), |_| {
        let shown = studies.iter().filter(|_| arguments.yes).map(report::describe);
        shown.chain([report::next_steps(&file, &studies, &unkept)]).collect::<Vec<_>>().join("\n")
    });
    Ok(())
}

/// Servers have no keychain. Gives the variables that must hold the password instead.
fn save(file: &mut ConfigFile) -> Result<Vec<String>> {
    let Err(error) = file.save() else { return Ok(Vec::new()) };
    match file.drop_secrets() {
        names if names.is_empty() => Err(error),
        names => file.save().map(|()| names),
    }
}

fn name_a_table(found: &[FoundTable]) -> Error {
    let names = |tables: &mut dyn Iterator<Item = &FoundTable>| {
        tables.take(30).map(|it| it.table.clone()).collect::<Vec<_>>().join(", ")
    };
    Error::invalid(match names(&mut found.iter().filter(|it| it.kind == Some(SourceKind::Orders))) {
        rivals if rivals.is_empty() => format!(
            "No table was recognised. Name one with --table, and say what it holds with --kind. There are: {}.",
            names(&mut found.iter())
        ),
        rivals => format!("Several tables may hold the orders: {rivals}. Name one with --table."),
    })
}

fn unsettled(studies: &[Study]) -> Option<String> {
    let asked = studies.iter().enumerate().flat_map(|(place, study)| {
        let alone = if place == 0 { String::new() } else { format!("--table '{}' and ", study.table) };
        let explain = move |open: &Question| {
            format!("\n  {}: {}\n    Settle it with {alone}{}", study.table, open.text, flags(open, study))
        };
        study.questions.iter().map(explain)
    });
    let asked: String = asked.collect();
    (!asked.is_empty()).then(|| {
        format!("Nothing was written, since a wrong guess would give wrong money or false alarms.\n{asked}")
    })
}

fn flags(question: &Question, study: &Study) -> String {
    let likely = question.suggestion.as_deref();
    match (question.about, question.field) {
        (Doubt::Column, Some(field @ (Field::DoneAt | Field::Status)))
            if study.kind != SourceKind::Orders =>
        {
            format!("--column {field}={} or --column {field}=none", likely.unwrap_or("COLUMN"))
        }
        (Doubt::Column, Some(field)) => format!("--column {field}={}", likely.unwrap_or("COLUMN")),
        (Doubt::Column, None) => "--column FIELD=COLUMN".into(),
        (Doubt::Statuses, _) => {
            study.stages.iter().map(|stage| format!("--{stage} VALUES")).collect::<Vec<_>>().join(", ")
        }
        (Doubt::AmountUnit, _) => {
            "--amount-unit minor (4200 is $42.00) or --amount-unit major (42.00 is)".into()
        }
        (Doubt::Currency, _) => "--currency CODE or --column currency=COLUMN".into(),
        (Doubt::Filter, _) => {
            let condition = likely.map_or("SQL".into(), |sql| {
                format!(
                    "\"{}\"",
                    sql.replace('\\', "\\\\").replace('"', "\\\"").replace('$', "\\$").replace('`', "\\`")
                )
            });
            format!("--filter {condition}, or --filter none if all are")
        }
        (Doubt::Timezone, _) => "--timezone ZONE, such as Europe/Paris or UTC".into(),
    }
}
