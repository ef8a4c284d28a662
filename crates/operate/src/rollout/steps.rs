//! The edits of a Template that start, widen, finish and abort its rollout.

use nephio::{Area, kinds};
use sdk::select::Selector;
use sdk::{Context, Report, Resource, Result, path};
use yaml::{Change, Value};

use fleet::catalog::Entry;
use fleet::place::{Versions, plan};
use fleet::topology::TemplateSpec;
use fleet::{Fleet, Package, suggestion};

pub enum RolloutStep<'a> {
    AddWave {
        template: &'a str,
        selector: &'a Selector,
    },
    /// The last wave's template becomes everyone's.
    Finish,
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
        (RolloutStep::Finish, Some(last)) => {
            fleet.templates.find("template", &last.template_id).on(template)?;
            let mut changes =
                vec![("templateId", Change::set(&last.template_id)), ("rollout", Change::Remove)];
            changes.extend(spec.select.as_ref().map(|_| ("select", Change::Remove)));
            Some(Change::entries(changes))
        }
        (RolloutStep::Abort, Some(_)) => Some(Change::Remove.at(&["rollout"])),
        (RolloutStep::Finish | RolloutStep::Abort, None) => None,
    };
    let Some(change) = change else { return Ok(false) };
    let edited = template.edited(&change.at(&["spec"]))?;
    topology.resources[target.place] = edited;
    fleet.put(Area::Topologies, topology);
    Ok(true)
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
    let plans = plan(topology, Area::Topologies, &[], fleet, &mut report);
    if let Some(error) = report.errors().next() {
        return Err(error.clone());
    }
    let reached = plans.children.iter().filter(|child| child.recipe.template_name == template.name());
    let matched: Vec<_> =
        reached.filter(|child| child.site.is_some_and(|site| site.matches(selector))).collect();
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
