//! The findings of one run.

use yaml::{FieldPath, Step};

use super::{Finding, Resource, Result, Severity};
use crate::secrets;

/// Porch's messages hold 6 MiB. This many results and their lines on standard error fit.
const MOST_RESULTS: usize = 250;

/// The findings of one run. Their order does not depend on the number of threads.
///
/// One error among them makes the run fail, and then no resource changes.
#[derive(Debug, Default)]
pub struct Report {
    #[doc(hidden)]
    pub findings: Vec<Finding>,
    edits: Edits,
    /// How many edits were only counted.
    counted_edits: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Edits {
    /// Nobody would see them: only a ResourceList has a place for these results.
    #[default]
    Ignored,
    Recorded,
    /// More have been recorded than the results have room for.
    Counted,
}

impl Report {
    /// Records an error or a warning.
    pub fn add(&mut self, finding: Finding) {
        self.findings.push(finding);
    }

    /// The value, or `None` with the error recorded: this is how a run finds all its errors.
    pub fn check<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.add(error)).ok()
    }

    /// Whether the run will fail.
    pub fn has_errors(&self) -> bool {
        self.errors().next().is_some()
    }
}

#[doc(hidden)]
impl Report {
    pub fn recording_edits() -> Self {
        Self { edits: Edits::Recorded, ..Self::default() }
    }

    /// An empty report of the same kind, for work on another thread.
    pub fn branch(&self) -> Self {
        Self { edits: self.edits, ..Self::default() }
    }

    /// Whether each edit is still recorded, and some of those to come may be shown.
    pub(crate) fn has_room_for_edits(&self) -> bool {
        let recorded = self.findings.iter().filter(|finding| finding.severity() == Severity::Info);
        self.edits == Edits::Recorded && recorded.count() <= MOST_RESULTS
    }

    /// A branch for work that comes after the results are full.
    pub(crate) fn counting_branch(&self) -> Self {
        Self {
            edits: if self.edits == Edits::Ignored { Edits::Ignored } else { Edits::Counted },
            ..Self::default()
        }
    }

    pub(crate) fn take_counted_edits(&mut self) -> usize {
        std::mem::take(&mut self.counted_edits)
    }

    pub(crate) fn count_edits(&mut self, count: usize) {
        self.counted_edits += count;
    }

    /// After a failure no edit is made, so none is reported.
    pub(crate) fn forget_edits(&mut self) {
        self.findings.retain(|finding| finding.severity() != Severity::Info);
        self.counted_edits = 0;
    }

    pub fn append(&mut self, other: Self) {
        self.findings.extend(other.findings);
        self.counted_edits += other.counted_edits;
    }

    /// Records that a field is set to `new`, or without one removed.
    pub fn edit<'a>(
        &mut self,
        resource: &Resource,
        field: impl Iterator<Item = Step<'a>>,
        old: Option<&str>,
        new: Option<&str>,
    ) {
        self.counted_edits += usize::from(self.edits == Edits::Counted && !resource.is_encrypted());
        if self.edits == Edits::Recorded && !resource.is_encrypted() {
            let field: Vec<_> = field.collect();
            let is_secret = secrets::is_secret_field(resource.document(), &field);
            let [old, new] =
                [old, new].map(|value| if is_secret { value.and(Some(secrets::HIDDEN)) } else { value });
            self.add(Finding::edit(old, new).at(FieldPath(&field)).placed_on(resource));
        }
    }

    /// A fault in a resource that was copied shows once for each copy; once is enough.
    pub fn drop_repeats(&mut self) {
        let mut seen = foldhash::HashSet::default();
        self.findings
            .retain(|finding| finding.severity() == Severity::Info || seen.insert(finding.to_string()));
    }

    /// Keeps the gravest findings, and a count of the rest.
    pub fn cap(&mut self) {
        self.findings.sort_by_key(Finding::severity);
        if let Some(first) = self.findings.get(MOST_RESULTS) {
            let count = self.findings.len() + self.counted_edits - MOST_RESULTS;
            let rest = Finding::new(first.severity(), format!("{count} more results are left out"));
            self.findings.splice(MOST_RESULTS.., [rest]);
        }
    }

    pub fn errors(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.severity() == Severity::Error)
    }

    pub fn make_warnings_errors(&mut self) {
        for finding in self.findings.iter_mut().filter(|finding| finding.severity() == Severity::Warning) {
            finding.set_severity(Severity::Error);
        }
    }

    /// The errors and warnings, for standard error.
    pub fn problems(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.severity() != Severity::Info)
    }

    /// Does `work` for each item, on all cores, and gathers what it finds in the items' order.
    pub fn map<T: Send, R: Send>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        work: impl Fn(T, &mut Self) -> Result<R> + Sync + Send,
    ) -> Vec<Option<R>> {
        let outcomes = yaml::parallel::map(items, |item| {
            let mut branch = self.branch();
            let result = work(item, &mut branch);
            (branch.check(result), branch)
        });
        let mut results = Vec::with_capacity(outcomes.len());
        for (result, branch) in outcomes {
            self.append(branch);
            results.push(result);
        }
        results
    }
}

impl<E: Into<Finding>> FromIterator<E> for Report {
    fn from_iter<I: IntoIterator<Item = E>>(findings: I) -> Self {
        Self { findings: findings.into_iter().map(Into::into).collect(), ..Self::default() }
    }
}
