//! What a run has found, and its account of what it has and has not checked.

use std::collections::BTreeMap;

use foldhash::HashSet;
use kweave_validate::{Tally, Unevaluated, Verdict};
use sdk::{Resource, Severity};

use crate::cli::findings::Finding;
use crate::cli::terminal::{count, some_of};

const MOST_RULES_NAMED: usize = 3;

#[derive(Default)]
pub struct Results {
    is_strict: bool,
    findings: Vec<(&'static str, sdk::Finding)>,
    tally: Tally,
    /// Each rule that was not evaluated, told of the first resource that it met.
    first_doubts: BTreeMap<Unevaluated, sdk::Finding>,
    /// How many resources `--skip` has left out.
    pub skipped: usize,
}

impl Results {
    pub fn new(is_strict: bool) -> Self {
        Self { is_strict, ..Self::default() }
    }

    pub fn add_all(&mut self, rule: &'static str, findings: impl IntoIterator<Item = sdk::Finding>) {
        self.findings.extend(findings.into_iter().map(|finding| (rule, finding)));
    }

    /// `place` gives each finding the file and line that the user should look at.
    pub fn add(
        &mut self,
        resource: &Resource,
        verdict: Verdict,
        place: &dyn Fn(sdk::Finding) -> sdk::Finding,
    ) {
        self.tally.add(resource.identity(), &verdict);
        self.add_all("schema", verdict.faults.into_iter().chain(verdict.warnings).map(place));
        self.add_all("policy", verdict.breaches.into_iter().map(place));
        if self.is_strict && !verdict.has_schema {
            let advice = "there is no schema for its kind; give one with --schemas, or use --skip";
            self.add_all("no-schema", [place(resource.error(advice))]);
        }
        for rule in verdict.unevaluated.into_iter().filter(|rule| !rule.is_for_updates()) {
            if self.is_strict {
                self.add_all("not-evaluated", [place(resource.error(rule.to_string()))]);
            } else {
                self.first_doubts
                    .entry(rule)
                    .or_insert_with_key(|rule| place(resource.warning(rule.to_string())));
            }
        }
    }

    /// By file and line, and each once.
    pub fn into_findings(mut self) -> Vec<Finding> {
        for (rule, first) in self.first_doubts {
            let finding = match self.tally.unevaluated[&rule] - 1 {
                0 => first,
                others => first.during(format_args!("here and in {}", count(others, "other resource"))),
            };
            self.findings.push(("not-evaluated", finding));
        }
        let mut seen = HashSet::default();
        self.findings.retain(|(_, finding)| seen.insert(finding.to_string()));
        self.findings.sort_by(|(_, first), (_, second)| {
            (first.file(), first.line()).cmp(&(second.file(), second.line()))
        });
        let findings = self.findings.into_iter().map(|(rule, mut finding)| {
            if self.is_strict {
                finding.set_severity(Severity::Error);
            }
            Finding::new(rule, finding)
        });
        findings.collect()
    }

    /// One sentence a line.
    pub fn summary(&self, patches: usize, templates: usize) -> Vec<String> {
        let Tally { checked, without_schema, unevaluated } = &self.tally;
        let mut lines = vec![format!("Checked {}.", count(*checked, "resource"))];
        let passed_over = [
            (patches, if patches == 1 { "1 patch".into() } else { format!("{patches} patches") }),
            (templates, count(templates, "template")),
            (self.skipped, count(self.skipped, "skipped resource")),
        ];
        let passed_over: Vec<_> =
            passed_over.into_iter().filter(|(number, _)| *number > 0).map(|(_, text)| text).collect();
        if !passed_over.is_empty() {
            lines[0] += &format!(" Passed over {}.", passed_over.join(", "));
        }
        let for_updates = self.tally.rules_for_updates();
        if unevaluated.len() > for_updates.len() {
            lines.push(format!(
                "Could not evaluate {}.",
                count(unevaluated.len() - for_updates.len(), "rule")
            ));
        }
        if !for_updates.is_empty() {
            let (number, names) = (count(for_updates.len(), "rule"), some_of(&for_updates, MOST_RULES_NAMED));
            lines.push(format!("Did not evaluate {number} that only an update can break: {names}."));
        }
        if !without_schema.is_empty() {
            let kinds: Vec<_> =
                without_schema.iter().map(|(kind, number)| format!("{kind} ({number})")).collect();
            let number = count(without_schema.values().sum(), "resource");
            lines.push(format!("Could not check {number}, for lack of a schema: {}.", kinds.join(", ")));
        }
        lines
    }
}
