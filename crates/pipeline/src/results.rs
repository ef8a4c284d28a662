//! What each function of a run has said, as the FunctionResultList that kpt writes to its `--results-dir`.

use std::sync::{Mutex, PoisonError};

use sdk::{Finding, Report, Result, Severity};
use yaml::{Document, Value};

use crate::Program;

#[derive(Default)]
pub struct Results(Mutex<Vec<Call>>);

struct Call {
    /// `image` or `exec`, and its value.
    program: (&'static str, String),
    findings: Vec<Finding>,
}

impl Results {
    /// Runs one function, and keeps what it says if there are `results` to keep it in. Its edits and its
    /// notes then go there alone.
    pub fn record(
        results: Option<&Self>,
        program: Program,
        report: &mut Report,
        call: impl FnOnce(&mut Report) -> Result<()>,
    ) -> Result<()> {
        let Some(Self(calls)) = results else { return call(report) };
        let mut own = Report::recording_edits();
        let outcome = call(&mut own);
        report.findings.extend(own.problems().cloned());
        own.check(outcome.clone());
        let key = if matches!(program, Program::Exec(_)) { "exec" } else { "image" };
        let call = Call { program: (key, program.text().into()), findings: own.findings };
        calls.lock().unwrap_or_else(PoisonError::into_inner).push(call);
        outcome
    }

    pub fn to_document(&self, has_failed: bool) -> Result<Document> {
        let calls = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let items = calls.iter().map(|Call { program: (key, program), findings }| {
            let has_failed = findings.iter().any(|finding| finding.severity() == Severity::Error);
            Value::present([
                (*key, Some(program.into())),
                ("exitCode", Some(usize::from(has_failed).into())),
                ("results", Value::sequence(findings.iter().map(Finding::to_value)).unless_empty()),
            ])
        });
        Ok(Document::new(&Value::present([
            ("apiVersion", Some("kpt.dev/v1".into())),
            ("kind", Some("FunctionResultList".into())),
            ("metadata", Some(Value::mapping([("name", "fnresults")]))),
            ("exitCode", Some(usize::from(has_failed).into())),
            ("items", Value::sequence(items).unless_empty()),
        ]))?)
    }
}
