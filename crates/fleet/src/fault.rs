//! `--keep-going`: one deployment's fault stops only that deployment.

use sdk::{Finding, Report, Result, Severity};

use crate::package::Package;
use pipeline::process::without_stderr;

/// What an error in one deployment does to the run.
#[derive(Clone, Copy, PartialEq)]
pub enum OnFault {
    Stop,
    KeepGoing,
}

pub enum Attempt<T> {
    Done(T),
    /// With its first error.
    Failed(Finding),
}

impl OnFault {
    /// When the run keeps going, the errors of `work` reach the report as warnings.
    pub fn attempt<T>(
        self,
        report: &mut Report,
        work: impl FnOnce(&mut Report) -> Result<T>,
    ) -> Result<Attempt<T>> {
        if self == Self::Stop {
            return work(report).map(Attempt::Done);
        }
        let mut own = report.branch();
        let outcome = work(&mut own);
        let reported = own.errors().next().cloned();
        let attempt = match (outcome, reported) {
            (Ok(value), None) => Attempt::Done(value),
            (Ok(_), Some(first)) => Attempt::Failed(first),
            (Err(error), first) => {
                own.add(error.clone());
                Attempt::Failed(first.unwrap_or(error))
            }
        };
        for mut finding in own.findings {
            finding.set_severity(finding.severity().max(Severity::Warning));
            report.add(finding);
        }
        Ok(attempt)
    }
}

/// What is stored of a fault.
pub fn reason(package: &Package, fault: &Finding) -> String {
    without_stderr(&package.describe(fault)).into()
}

/// The package as it was before the attempt, with the fault on record.
pub fn recorded_in(package: &Package, fault: &Finding) -> Package {
    let mut failed = package.clone();
    failed.state.failure = Some(reason(package, fault));
    failed
}
