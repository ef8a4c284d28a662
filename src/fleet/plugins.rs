//! Calls a fleet's plugins.

use foldhash::HashMap;
use nephio::{Input, Plugin, Preparer};
use sdk::{Context, Finding, GROUP, Host, Report, Resource, Result, path};
use yaml::{Change, Digest, DigestVersion, Digester, Node, Step, Value};

use super::catalog::Entry;
use crate::pipeline::Program;

const CONTEXT_KIND: &str = "SiteContext";

/// One run of a plugin for one trigger.
pub struct Call<'a> {
    pub plugin: &'a Plugin,
    pub trigger: &'a Resource,
    /// The deployment's ID; a schedule plugin has none.
    pub deployment: Option<&'a str>,
    pub sites: &'a [&'a Entry],
    pub host: &'a Host,
}

impl Call<'_> {
    fn activity(&self) -> String {
        format!("the plugin {}", self.plugin.name)
    }

    fn blame(&self, error: Finding) -> Finding {
        error.during(self.activity()).on(self.trigger)
    }

    fn with_context(&self, items: &[Resource]) -> Result<Vec<Resource>> {
        let site = |site: &&'_ Entry| {
            Value::mapping([
                ("id", site.id().to_owned().into()),
                ("metadata", Value::mapping(site.metadata.clone())),
            ])
        };
        let spec = Value::present([
            ("deploymentId", self.deployment.map(Into::into)),
            ("sites", Some(Value::sequence(self.sites.iter().map(site)))),
        ]);
        let context =
            Resource::local(CONTEXT_KIND, "sites", [("spec", spec)])?.with_path("site-context.yaml");
        Ok(items.iter().cloned().chain([context]).collect())
    }

    fn respond(&self, sent: &[Resource]) -> Result<crate::pipeline::Response> {
        let program = Program::of(self.plugin.exec.as_deref(), self.plugin.image.as_deref());
        program.ok_or("it has neither exec nor image".to_owned())?.call(
            sent,
            Some(self.trigger.copy()?.document()),
            self.plugin.input,
            self.host,
        )
    }

    /// What the plugin makes of `items`, whose paths are from the directory that it may write in.
    pub fn transform(&self, items: &[Resource], report: &mut Report) -> Result<Vec<Resource>> {
        let mut transform = || {
            let sent = self.with_context(items)?;
            let response = self.respond(&sent)?.without(|item| item.is(GROUP, CONTEXT_KIND));
            response.check(&self.activity(), report)?;
            let mut returned = response.into_items(&sent)?;
            if self.plugin.input == Input::Json {
                restore_spellings(&mut returned, items)?;
            }
            Ok(returned.into_iter().map(|item| dormant(item, items)).collect())
        };
        transform().map_err(|error| self.blame(error))
    }

    /// Why the plugin refuses `items`, if it does.
    pub fn validate(&self, items: &[Resource], report: &mut Report) -> Result<Option<String>> {
        let response = self
            .with_context(items)
            .and_then(|sent| self.respond(&sent))
            .map_err(|error| self.blame(error))?;
        Ok(response
            .check(&self.activity(), report)
            .err()
            .map(|refusal| format!("{} refuses it: {refusal}", self.activity())))
    }
}

/// JSON has one spelling for `1.20` and `1.2`, or `0644` and `420`. A plugin that was sent JSON has
/// not changed a value that comes back the same.
fn restore_spellings(returned: &mut [Resource], before: &[Resource]) -> Result<()> {
    let originals: HashMap<_, _> = before.iter().map(|item| (item.position(), item)).collect();
    let by_name: HashMap<_, _> =
        before.iter().map(|item| ((&item.identity().kind, item.name()), item)).collect();
    for item in returned {
        let same_place = originals.get(&item.position()).filter(|found| found.identity() == item.identity());
        let Some(original) = same_place.or(by_name.get(&(&item.identity().kind, item.name()))).copied()
        else {
            continue;
        };
        if let Some(change) = respelling(item.root(), original.root()).on(item)? {
            *item = item.edited(&change)?;
        }
    }
    Ok(())
}

fn respelling<'a>(new: Node<'a>, old: Node<'a>) -> yaml::Result<Option<Change<'a>>> {
    if new.scalar().is_some() {
        let value = |node| Digester::new(DigestVersion::V1).node(node).finish();
        let is_respelt = value(new) == value(old) && Digest::of(new) != Digest::of(old);
        return Ok(is_respelt.then(|| Change::set(old)));
    }
    let entries: HashMap<_, _> = old.entries().map(|entry| (entry.key, entry.value)).collect();
    let items: Vec<_> = old.items().collect();
    Change::of_children(new, |step, child| {
        let counterpart = match step {
            Step::Key(key) => entries.get(key),
            Step::Index(index) => items.get(index),
        };
        counterpart.map_or(Ok(None), |&old| respelling(child, old))
    })
}

/// kpt would run a new file named `Kptfile` at the next render, with nobody's leave.
pub fn dormant(item: Resource, before: &[Resource]) -> Resource {
    let is_new_kptfile =
        |file: &&str| path::file_name(file) == "Kptfile" && before.iter().all(|old| old.path() != Some(file));
    match item.path().filter(is_new_kptfile).map(|file| path::join(path::directory(file), Preparer::KPTFILE))
    {
        Some(file) => item.with_path(file),
        None => item,
    }
}
