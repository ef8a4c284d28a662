//! Calls a fleet's plugins.

use nephio::{Plugin, Preparer};
use sdk::{Finding, GROUP, Host, Report, Resource, Result, path};
use yaml::Value;

use crate::catalog::Entry;
use pipeline::Program;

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

    fn respond(&self, sent: &[Resource]) -> Result<pipeline::Response> {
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
            Ok(response.into_items(&sent)?.into_iter().map(|item| dormant(item, items)).collect())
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
