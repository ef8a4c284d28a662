//! The edits of a Template that start, widen, finish and abort its rollout.

use nephio::{Area, kinds};
use sdk::select::Selector;
use sdk::{Context, Report, Resource, Result, path};
use yaml::{Change, Value};

use fleet::catalog::Entry;
use fleet::place::{Versions, children_of};
use fleet::topology::TemplateSpec;
use fleet::{Fleet, Package, suggestion, version_order};

pub enum RolloutStep<'a> {
    AddWave {
        template: &'a str,
        selector: &'a Selector,
    },
    /// One template becomes everyone's: this one, or else the last wave's.
    Finish(Option<&'a str>),
    Abort,
}

/// A Template resource of a topology.
pub struct TemplatePlace {
    /// `TOPOLOGY/TEMPLATE`.
    pub name: String,
    pub topology: String,
    /// Among the topology's resources.
    place: usize,
}

impl TemplatePlace {
    /// From what a user typed, which may begin with `topologies/`.
    pub fn find(text: &str, fleet: &Fleet) -> Result<Self> {
        let mut all = Vec::new();
        for package in fleet.topologies.values() {
            for (place, resource) in package.resources.iter().enumerate() {
                if resource.is(kinds::TOPOLOGY_GROUP, "Template") {
                    let name = path::join(&package.id, resource.name());
                    all.push(Self { name, topology: package.id.clone(), place });
                }
            }
        }
        let short = path::below(Area::Topologies.directory(), text);
        let found = [Some(text), short]
            .iter()
            .flatten()
            .find_map(|name| all.iter().position(|known| known.name == *name));
        if let Some(found) = found {
            return Ok(all.swap_remove(found));
        }
        let names = || all.iter().map(|known| known.name.as_str());
        let mut help = suggestion(short.unwrap_or(text), names());
        if help.is_empty() && !all.is_empty() {
            help = format!(", such as {}", all[0].name);
        }
        Err(format!("there is no Template {text:?}; write TOPOLOGY/TEMPLATE{help}").into())
    }

    /// The ID of the template that more sites get by this step.
    pub(super) fn version_spread_by(&self, step: &RolloutStep, fleet: &Fleet) -> Result<String> {
        let template = &fleet.topologies[&self.topology].resources[self.place];
        let versions = Versions::of(&template.spec()?, fleet).on(template)?;
        match step {
            RolloutStep::AddWave { template: typed, .. } => {
                let id = fleet.templates.find("template", typed)?.id();
                Ok(among(&versions, typed, fleet).unwrap_or_else(|_| id.into()))
            }
            RolloutStep::Finish(Some(named)) => among(&versions, named, fleet).on(template),
            RolloutStep::Finish(None) => newest(&versions).on(template),
            RolloutStep::Abort => Ok(versions.base.spelling.clone()),
        }
    }
}

/// Edits the Template in place. Says whether there was anything to change.
pub fn roll_out(target: &TemplatePlace, step: &RolloutStep, fleet: &mut Fleet) -> Result<bool> {
    let mut topology = fleet.topologies[&target.topology].clone();
    let template = &topology.resources[target.place];
    let spec: TemplateSpec = template.spec()?;
    let change = match (step, spec.rollout.last()) {
        (RolloutStep::AddWave { template: id, selector }, _) => {
            new_wave(fleet.templates.find("template", id)?, id, selector, template, &topology, fleet)?
        }
        (RolloutStep::Finish(named), Some(_)) => {
            let versions = Versions::of(&spec, fleet).on(template)?;
            let id =
                named.map_or_else(|| newest(&versions), |id| among(&versions, id, fleet)).on(template)?;
            let mut changes = vec![("templateId", Change::set(id)), ("rollout", Change::Remove)];
            changes.extend(spec.select.as_ref().map(|_| ("select", Change::Remove)));
            Some(Change::entries(changes))
        }
        (RolloutStep::Abort, Some(_)) => Some(Change::Remove.at(&["rollout"])),
        (RolloutStep::Finish(Some(named)), None) => {
            among(&Versions::of(&spec, fleet).on(template)?, named, fleet).on(template)?;
            None
        }
        (RolloutStep::Finish(None) | RolloutStep::Abort, None) => None,
    };
    let Some(change) = change else { return Ok(false) };
    let edited = template.edited(&change.at(&["spec"]))?;
    topology.resources[target.place] = edited;
    fleet.topologies.insert(topology.id.clone(), topology);
    Ok(true)
}

/// The last wave's template, unless that would take some sites back: it must be newer than every other
/// version of the same template, and no other wave may go to another template altogether.
fn newest(versions: &Versions) -> Result<String> {
    let last = versions.all().last().unwrap_or(&versions.base);
    let is_related = |other: &str| path::directory(other) == path::directory(last.template.id());
    let is_newer = |other: &str| is_related(other) && version_order(other, last.template.id()).is_gt();
    let mut waves = versions.waves.iter().map(|wave| &wave.version);
    let rival = waves
        .find(|other| !is_related(other.template.id()))
        .or(versions.all().find(|other| is_newer(other.template.id())));
    match rival {
        Some(rival) => Err(format!(
            "its last wave goes to {}, but other sites are meant for {}; say which is to be everyone's with --to ID",
            last.spelling, rival.spelling
        ).into()),
        None => Ok(last.spelling.clone()),
    }
}

/// The rollout's own spelling of a template that a user named.
fn among(versions: &Versions, typed: &str, fleet: &Fleet) -> Result<String> {
    let wanted = fleet.templates.find("template", typed)?;
    let found = versions.all().find(|version| version.template.id() == wanted.id());
    let missing =
        || format!("no wave goes to {typed}; add one with --to {typed} --select EXPR, and then finish");
    Ok(found.ok_or_else(missing)?.spelling.clone())
}

/// The change to the Template's spec. `None` if it has this wave, and no later one undoes it.
fn new_wave<'a>(
    new: &Entry,
    typed_id: &str,
    selector: &Selector,
    template: &Resource,
    topology: &Package,
    fleet: &Fleet,
) -> Result<Option<Change<'a>>> {
    let versions = Versions::of(&template.spec()?, fleet).on(template)?;
    let mut report = Report::default();
    let plans = children_of(topology, Area::Topologies, &[], fleet, &mut report);
    if let Some(error) = report.errors().next() {
        return Err(error.clone());
    }
    let reached = plans.children.iter().filter(|child| child.recipe.template_name == template.name());
    let matched: Vec<_> =
        reached.filter(|child| child.site.as_ref().is_some_and(|site| site.matches(selector))).collect();
    let matches_any_site = fleet.sites.select(selector).next().is_some();
    // A Placement that waits cannot say which sites it reaches.
    if matched.is_empty() && (plans.waiting.is_empty() || !matches_any_site) {
        let (name, selector) = (template.name(), fleet.sites.describe(selector));
        return Err(format!("no site of the Template {name} matches {selector}").into());
    }
    let is_listed = versions
        .waves
        .iter()
        .any(|wave| wave.selector == *selector && wave.version.template.id() == new.id());
    let moves_a_site = matched.iter().any(|child| child.recipe.template.id() != new.id());
    if !moves_a_site && (is_listed || versions.base.template.id() == new.id()) {
        return Ok(None);
    }
    // The spelling of an ID is among a deployment's data, so one template keeps one.
    let known = versions.all().find(|version| version.template.id() == new.id());
    let spelling = known.map_or(typed_id, |version| &version.spelling).to_owned();
    let select = Value::mapping([("expression", selector.to_string())]);
    let wave = Value::mapping([("templateId", spelling.into()), ("select", select)]);
    let appended = Change::Items { changed: Vec::new(), inserted: vec![(versions.waves.len(), wave)] };
    Ok(Some(appended.at(&["rollout"])))
}
