//! The questions of `unstuck attach`, asked on standard error and answered on standard input.

use std::str::FromStr;

use unstuck_core::config::SourceKind;
use unstuck_core::sources::attach::{Attachment, Choices, Doubt, FoundTable, Question, Study};
use unstuck_core::{Error, ErrorCode, Result};

use super::{mapping, report, unless};
use crate::output::Output;

pub struct Interview(pub Output);

impl Interview {
    pub fn choose_table(&self, found: &[FoundTable], choices: &mut Choices) -> Result<String> {
        let free: Vec<_> = found.iter().filter(|table| !table.attached && !table.proposed).collect();
        if free.is_empty() {
            return Err(Error::refused("Every table is attached already."));
        }
        self.0
            .remark(&format!("Tables: {}", free.iter().map(|it| &*it.table).collect::<Vec<_>>().join(", ")));
        let table = self.ask("Which one should Unstuck watch?", None, |typed| {
            let exact = free.iter().find(|it| it.table == typed);
            let found = exact.or(free.iter().find(|it| it.table.eq_ignore_ascii_case(typed)));
            found.ok_or_else(|| Error::invalid("There is no such table."))
        })?;
        let likely = table.kind.map(|kind| kind.as_str());
        choices.kind =
            Some(self.ask("Does it hold orders, messages or runs?", likely, SourceKind::from_str)?);
        Ok(table.table.clone())
    }

    /// Fills in `choices` until nothing is open. `None` if the person does not want the table.
    pub async fn about(&self, attachment: &mut Attachment, choices: &mut Choices) -> Result<Option<Study>> {
        let mut study = attachment.study(choices).await?;
        self.0.remark(&format!("\n{}", report::mapping(&study)));
        if !self.confirm(&format!("Attach {}?", study.table))? {
            return Ok(None);
        }
        let mut may_change_columns = study.preset.is_none();
        loop {
            let mut next = choices.clone();
            if may_change_columns {
                may_change_columns =
                    self.change_column("Change a column (such as amount=total), or press Enter", &mut next)?;
            } else if !self.next_answer(&study, &mut next)? {
                break;
            }
            match attachment.study(&next).await {
                Ok(revised) => (study, *choices) = (revised, next),
                Err(error) if error.code != ErrorCode::Unreachable => self.0.remark(&error.message),
                Err(error) => return Err(error),
            }
        }
        if study.preset.is_some() && !choices.allow_retry {
            choices.allow_retry =
                self.ask("May Retry change its table? Otherwise Unstuck only reads.", Some("n"), yes_or_no)?;
        }
        self.0.remark(&format!("\n{}", report::describe(&study)));
        Ok(Some(study))
    }

    /// Statuses and the unit are confirmed even where they are not in doubt. False when all is settled.
    fn next_answer(&self, study: &Study, choices: &mut Choices) -> Result<bool> {
        let open = |about| study.questions.iter().find(|question| question.about == about);
        let is_chosen =
            |value: &str| choices.statuses.keys().any(|chosen| chosen.eq_ignore_ascii_case(value));
        let unsorted: Vec<_> =
            study.statuses.iter().filter(|it| it.rows > 0 && !is_chosen(&it.value)).collect();
        let stages = study.stages.iter().map(|stage| stage.as_str()).collect::<Vec<_>>().join(", ");
        let stage = |typed: &str| {
            let named = study.stages.iter().copied().find(|stage| stage.as_str().eq_ignore_ascii_case(typed));
            named.ok_or_else(|| Error::invalid(format!("Answer one of: {stages}.")))
        };
        if let Some(question) = open(Doubt::Column) {
            self.settle(question, choices)?;
        } else if !unsorted.is_empty() {
            self.0.remark(&format!("What does each status mean: {stages}?"));
            for status in unsorted {
                let asked = format!("  {}", report::status(status));
                choices.statuses.insert(
                    status.value.clone(),
                    self.ask(&asked, status.stage.map(|it| it.as_str()), stage)?,
                );
            }
        } else if let Some(question) = open(Doubt::Statuses) {
            self.0.remark(&question.text);
            for stage in &study.stages {
                let listed =
                    self.ask(&format!("  The values for {stage}, with commas"), Some(""), |typed| {
                        Ok(typed.to_owned())
                    })?;
                let values = listed.split(',').map(str::trim).filter(|value| !value.is_empty());
                choices.statuses.extend(values.map(|value| (unless("null", value), *stage)));
            }
        } else if let Some(question) = open(Doubt::Currency) {
            self.settle(question, choices)?;
        } else if study.kind == SourceKind::Orders
            && (choices.amount_unit.is_none() || open(Doubt::AmountUnit).is_some())
        {
            open(Doubt::AmountUnit).inspect(|question| self.0.remark(&question.text));
            let likely = study.amount_unit.map(|unit| unit.as_str());
            choices.amount_unit = Some(self.ask(&report::units(study), likely, FromStr::from_str)?);
        } else if let Some(question) = study.questions.first() {
            self.settle(question, choices)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn settle(&self, question: &Question, choices: &mut Choices) -> Result<()> {
        let text = |hint: &str| {
            self.ask(&format!("{} {hint}", question.text), question.suggestion.as_deref(), |typed| {
                Ok(unless("none", typed))
            })
        };
        match (question.about, question.field) {
            (Doubt::Column, Some(field)) => drop(choices.columns.insert(field, text("(A column, or none)")?)),
            (Doubt::Currency, _) => choices.currency = Some(text("(A code such as usd)")?),
            (Doubt::Filter, _) => choices.filter = Some(text("(An SQL condition, or none if all are)")?),
            (Doubt::Timezone, _) => choices.timezone = Some(text("(Such as Europe/Paris or UTC)")?),
            _ => drop(self.change_column(
                &format!("{} Change a column (such as amount=total)", question.text),
                choices,
            )?),
        }
        Ok(())
    }

    fn change_column(&self, prompt: &str, choices: &mut Choices) -> Result<bool> {
        let change =
            self.ask(prompt, Some(""), |typed| (!typed.is_empty()).then(|| mapping(typed)).transpose())?;
        Ok(change.map(|(field, column)| choices.columns.insert(field, column)).is_some())
    }

    pub fn confirm(&self, prompt: &str) -> Result<bool> {
        self.ask(prompt, Some("y"), yes_or_no)
    }

    /// Asks until `read` takes the answer. Enter alone gives `usual`.
    fn ask<T>(&self, prompt: &str, usual: Option<&str>, read: impl Fn(&str) -> Result<T>) -> Result<T> {
        let shown =
            usual.filter(|usual| !usual.is_empty()).map(|usual| format!(" [{usual}]")).unwrap_or_default();
        loop {
            self.0.prompt(&format!("{prompt}{shown}: "));
            let Some(Ok(line)) = std::io::stdin().lines().next() else {
                return Err(Error::invalid(
                    "No answer came, so nothing was written. --yes takes the proposal.",
                ));
            };
            match Some(line.trim()).filter(|typed| !typed.is_empty()).or(usual).map(&read) {
                Some(Ok(answer)) => return Ok(answer),
                Some(Err(mistake)) => self.0.remark(&mistake.message),
                None => {}
            }
        }
    }
}

fn yes_or_no(typed: &str) -> Result<bool> {
    match typed.to_lowercase().as_str() {
        "y" | "yes" => Ok(true),
        "n" | "no" => Ok(false),
        _ => Err(Error::invalid("Answer y or n.")),
    }
}
