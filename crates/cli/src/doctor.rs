use std::process::ExitCode;

use unstuck_core::Result;
use unstuck_core::cause::count_of;
use unstuck_core::config::Config;
use unstuck_core::doctor::{self, Check, CheckResult};

use crate::FAULT;
use crate::output::Output;

pub async fn run(config: &Config, output: Output) -> Result<ExitCode> {
    let checks = doctor::everything(config).await?;
    let count = |result| checks.iter().filter(|check| check.result == result).count() as i64;
    let (failed, warnings) = (count(CheckResult::Failed), count(CheckResult::Warning));
    output.print(&checks, |checks| {
        let file =
            config.file.as_ref().map_or("none, so the defaults".into(), |file| file.display().to_string());
        let lines: String = checks.iter().map(describe).collect();
        format!(
            "Config: {file}\n\n{lines}\n{}, {}.",
            count_of(failed, "failure"),
            count_of(warnings, "warning")
        )
    });
    Ok(if failed == 0 { ExitCode::SUCCESS } else { FAULT.into() })
}

fn describe(Check { subject, result, finding, fix, sql }: &Check) -> String {
    let mark = match result {
        CheckResult::Passed => "ok",
        CheckResult::Warning => "warn",
        CheckResult::Failed => "FAIL",
    };
    let fix = fix.iter().map(|fix| format!("      Fix: {fix}\n"));
    let statements = sql.iter().flat_map(|sql| sql.lines()).map(|line| format!("           {line}\n"));
    format!("{mark:6}{subject}: {finding}\n{}", fix.chain(statements).collect::<String>())
}
