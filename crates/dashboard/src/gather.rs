//! Asks about every site and deployment, and puts the answers into tables.

use foldhash::HashMap;
use nephio::Area;
use sdk::{Report, Resource, Result, path};
use serde_json::Value as Json;

use super::changes::Group;
use super::data::{
    Choice, Data, Fact, Infra, Live, Placed, Placement, Progress, Reach, Site, Source, Standing, Template,
    Term, Traits,
};
use super::table::{Pattern, Row};
use super::traits;
use fleet::standing::Phase;
use fleet::{Fleet, FleetState, UNSITED};
use operate::review::{Blocked, Review};
use operate::{DeploymentStatus, Explainer, Explanation, NextStep, Survey};

/// An explanation covers every Placement, so only so many are held at a time.
const SITES_AT_ONCE: usize = 1000;

/// `approved` is the fleet once it is rendered and approved. `others` are the resources outside its packages.
pub fn gather<'a>(
    state: &'a FleetState,
    approved: &FleetState,
    others: &[Resource],
    review: &'a Review,
    source: Source,
    report: &mut Report,
) -> Result<Data<'a>> {
    let fleet = &state.fleet;
    let data = Data {
        name: fleet.resource.name(),
        kweave: env!("CARGO_PKG_VERSION"),
        source,
        topologies: fleet.topologies.keys().map(String::as_str).collect(),
        groups: review.groups.iter().map(Group::of).collect(),
        blocked: &review.blocked,
        overridden: &review.overridden,
        already_waiting: review.already_waiting,
        already_pending: review.already_pending,
        ..Data::default()
    };
    let mut gatherer = Gatherer {
        fleet,
        data,
        site_rows: HashMap::default(),
        usual_misses: HashMap::default(),
        next_steps: HashMap::default(),
        faults: faults_of(review),
        traits: traits::of_deployments(state, approved)?,
    };
    for template in fleet.templates.entries() {
        gatherer.template(template.id());
    }

    let survey = Survey::of(state);
    let explainer = Explainer::new(&survey, others);
    for sites in fleet.sites.entries().chunks(SITES_AT_ONCE) {
        let explanations = yaml::parallel::map(sites, |site| explainer.site(site));
        for (site, explanation) in sites.iter().zip(explanations) {
            gatherer.add_site(site.id(), explanation?);
        }
    }
    for status in operate::statuses(state.deployments(), state, report) {
        gatherer.add_deployment(&status);
    }
    for (site, event) in std::mem::take(&mut gatherer.data.source.history) {
        if let Some(&row) = gatherer.site_rows.get(site.as_str()) {
            gatherer.data.sites[row].history.push(gatherer.data.events.row(event));
        }
    }
    // The review's render has passed, so a topology can only lack what a render would give it.
    for rollout in operate::rollouts(&survey, None, &mut Report::default()) {
        let templates = rollout.versions.iter().map(|version| gatherer.template(&version.template)).collect();
        gatherer.data.rollouts.push(Progress { is_under_way: rollout.is_under_way(), rollout, templates });
    }
    Ok(gatherer.data)
}

struct Gatherer<'a> {
    fleet: &'a Fleet,
    data: Data<'a>,
    site_rows: HashMap<&'a str, Row>,
    /// By Placement.
    usual_misses: HashMap<Row, Row>,
    /// By a placed deployment's ID. Unlike its status, this knows of inputs that have changed.
    next_steps: HashMap<String, NextStep>,
    /// By the deployment's ID.
    faults: HashMap<&'a str, &'a Blocked>,
    traits: HashMap<&'a str, Traits>,
}

/// What would stop deployments at the next render, whether or not they are approved.
fn faults_of(review: &Review) -> HashMap<&str, &Blocked> {
    let faults = review.blocked.iter().filter(|blocked| blocked.state != Phase::Frozen);
    faults.flat_map(|blocked| blocked.deployments.iter().map(move |id| (id.as_str(), blocked))).collect()
}

impl<'a> Gatherer<'a> {
    fn template(&mut self, spelling: &str) -> Row {
        let id = nephio::path_of_id(spelling);
        self.data.templates.row(Template { exists: self.fleet.templates.get(&id).is_some(), id })
    }

    fn add_site(&mut self, id: &'a str, explanation: Explanation) {
        let frozen = explanation.frozen.map(|freeze| freeze.reason.clone().unwrap_or_default());
        let mut site = Site { id, exists: true, frozen, ..Site::default() };
        for fact in explanation.metadata {
            site.facts.push(self.data.facts.row(Fact {
                key: fact.key.into(),
                value: fact.value.into(),
                origin: Pattern::new(fact.origin, id),
                is_out_of_band: fact.is_out_of_band,
            }));
        }
        for infra in explanation.infra {
            site.infra.push(self.data.infra.row(Infra {
                deployment: infra.deployment.map(|id| path::file_name(id).into()),
                kind: infra.kind.into(),
                name: infra.name.into(),
                fields: infra.spec.map(fields_of).unwrap_or_default(),
            }));
        }
        for reach in explanation.placements {
            site.reaches.extend(self.reach(reach, id));
        }
        self.site_rows.insert(id, self.data.sites.len());
        self.data.sites.push(site);
    }

    /// `None` if it is its Placement's usual miss. Otherwise a fleet with a topology for each site would
    /// take room for every pair of them.
    fn reach(&mut self, mut reach: operate::Reach, site: &str) -> Option<Row> {
        let parent = path::directory(&reach.placement);
        let topology = path::below(Area::Topologies.directory(), parent);
        let placement = self.data.placements.row(Placement {
            parent: parent.into(),
            topology: topology.map(Into::into),
            name: path::file_name(&reach.placement).into(),
            template: reach.template,
        });
        let placed = reach.deployment.map(|placed| {
            self.next_steps.extend(placed.next_step.map(|step| (placed.id.into(), step)));
            Placed {
                id: Pattern::new(placed.id, site),
                template: self.template(placed.template),
                waves: choices(placed.waves),
                merges: placed.merges.into_iter().map(Into::into).collect(),
            }
        });
        // A Placement may name hundreds of other sites, which say nothing about this one.
        if reach.reaches {
            reach.sites.retain(|choice| choice.matches);
        }
        let sites = choices(reach.sites);
        let row = self.data.reaches.row(Reach { placement, sites, waits: reach.waits, placed });
        // Only a topology's Placements are explained for every site.
        if reach.reaches || topology.is_none() {
            return Some(row);
        }
        let usual = *self.usual_misses.entry(placement).or_insert_with(|| {
            self.data.usual_misses.push(row);
            row
        });
        (row != usual).then_some(row)
    }

    fn add_deployment(&mut self, status: &DeploymentStatus<'a>) {
        let site = status.site.unwrap_or(UNSITED);
        let site_row = *self.site_rows.entry(site).or_insert_with(|| {
            self.data.sites.push(Site { id: site, ..Site::default() });
            self.data.sites.len() - 1
        });
        let mut step = self.next_steps.remove(status.id).or_else(|| status.next_step());
        let (mut state, mut reason) = (status.state, status.cause());
        // Nobody should be asked to approve what cannot be rendered.
        if let Some(fault) = self.faults.get(status.id).filter(|_| status.state == Phase::AwaitingApproval) {
            (state, reason) = (fault.state, Some(fault.reason.clone()));
            step = Some(NextStep::render("put that right, and then render"));
        }
        let command = step.as_ref().and_then(|step| step.command.as_deref()).map(|command| match command {
            "kweave render" | "kweave ship" => self.data.source.write_command.as_str(),
            other => other,
        });
        let standing = Standing {
            state,
            reason: reason.map(|reason| Pattern::new(&reason, site)),
            next: step.as_ref().map(|step| step.text),
            command: command.map(|command| Pattern::new(command, site)),
        };
        let standing = self.data.standings.row(standing);
        let traits = self.data.traits.row(self.traits.remove(status.id).unwrap_or_default());
        if !status.overrides.is_empty() {
            self.data.overrides.insert(status.id, status.overrides.clone());
        }
        let template = status.template.map(|id| self.template(id));
        let running = status.scheduled_template.map(|id| self.template(id));
        if let Some(Live { health, reason, time, is_outdated, objects, object_count }) =
            self.data.source.live.remove(status.id)
        {
            let reason = Pattern::new(&reason, site);
            let reading =
                self.data.readings.row(Live { health, reason, time, is_outdated, objects, object_count });
            self.data.live.push((self.data.deployments.len(), reading));
        }
        self.data.deployments.push((status.id, site_row, template, running, standing, traits));
    }
}

fn choices(choices: Vec<operate::Choice>) -> Vec<Choice> {
    let term = |term: operate::Term| Term { text: term.term, key: term.key, holds: term.holds };
    let choice = |choice: operate::Choice| Choice {
        by: choice.by,
        matches: choice.matches,
        terms: choice.terms.into_iter().map(term).collect(),
        note: choice.note,
    };
    choices.into_iter().map(choice).collect()
}

fn fields_of(spec: Json) -> Vec<(String, String)> {
    let text = |value: Json| value.as_str().map_or_else(|| value.to_string(), Into::into);
    match spec {
        Json::Object(fields) => fields.into_iter().map(|(name, value)| (name, text(value))).collect(),
        other => vec![("spec".into(), text(other))],
    }
}
