//! The function with `discover`: the search of `kweave images`, over all resources at once.

use foldhash::HashSet;
use sdk::{Context, Report, Resource, Resources, Result, Severity};

use crate::discovery::{self, Inventory, Note, Role, Searcher, Source};
use crate::policy::Policy;
use crate::rules::Rules;

pub struct Discovered<'f> {
    pub rules: &'f Rules,
    pub policy: &'f Policy,
    pub searcher: &'f Searcher,
}

/// Tells resources apart for as long as none is edited.
fn address(resource: &Resource) -> usize {
    resource.document().text().as_ptr().addr()
}

impl Discovered<'_> {
    pub fn run(&self, resources: &mut Resources, report: &mut Report) -> Result<()> {
        resources.all();
        let editable = resources.read(report, |resource, _| Ok(Some(address(resource))));
        let editable: HashSet<_> = editable.into_iter().collect();
        // Kustomizations are local, and their entries must follow the images that change.
        let is_searched =
            |resource: &&mut Resource| resource.is_local() || editable.contains(&address(resource));
        let mut searched: Vec<_> = resources.all().iter_mut().filter(is_searched).collect();

        let Some(mut inventory) = self.inventory(&searched, report) else { return Ok(()) };
        let plan = inventory.plan(self.rules);
        tell(&plan.notes, Severity::Warning, &searched, report);
        tell(&plan.cautions, Severity::Warning, &searched, report);
        tell(&plan.refusals, Severity::Error, &searched, report);
        for change in &plan.changes {
            let (old, new) = (change.old.to_string(), change.new.to_string());
            report.edit(searched[change.source], change.at.steps(), Some(&old), Some(&new));
        }
        for (source, edits) in &plan.edits {
            let resource = &*searched[*source];
            let change =
                discovery::change(resource.root(), &edits.iter().collect::<Vec<_>>(), 1).on(resource)?;
            if let Some(edited) = change.map(|change| resource.edited(&change)).transpose()? {
                *searched[*source] = edited;
            }
        }
        if !self.policy.is_empty() {
            if !plan.edits.is_empty() {
                inventory = self.inventory(&searched, report).unwrap_or(inventory);
            }
            tell(&inventory.breaches(self.policy, &inventory.uses()), Severity::Error, &searched, report);
        }
        Ok(())
    }

    /// With one source for each resource. `None` after an error.
    fn inventory(&self, resources: &[&mut Resource], report: &mut Report) -> Option<Inventory> {
        let sources = report.map(resources, |resource, _| {
            let documents = std::slice::from_ref(resource.document());
            self.searcher.search(resource.file(), documents, &Role::Manifests).on(resource)
        });
        sources.into_iter().collect::<Option<Vec<Source>>>().map(Inventory::new)
    }
}

fn tell(notes: &[Note], severity: Severity, resources: &[&mut Resource], report: &mut Report) {
    for note in notes {
        report.add(note.finding(severity).on_line(note.line).on(resources[note.source]));
    }
}
