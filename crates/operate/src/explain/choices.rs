//! Whether a Site, a Sites or a wave stands for a site, and which term of its selector decided that.

use foldhash::HashSet;
use sdk::Report;
use sdk::select::Selector;
use serde::Serialize;

use super::facts::Fact;
use fleet::Fleet;
use fleet::catalog::Entry;
use fleet::place::{SitesByName, sites_by_name};
use fleet::topology::{PlacementSpec, Topology};

#[derive(Serialize)]
pub struct Choice<'a> {
    /// Such as `Sites edge` or `wave 1 to shop:v2`.
    pub by: String,
    pub matches: bool,
    /// All of a selector's terms if they hold, and otherwise those that do not.
    pub terms: Vec<Term<'a>>,
    /// What decided, where no term did.
    pub note: Option<String>,
}

#[derive(Serialize)]
pub struct Term<'a> {
    /// Such as `Site.tier=edge`.
    pub term: String,
    pub holds: bool,
    pub key: String,
    /// The site's value, and its file. `None` if it does not have the key.
    pub value: Option<&'a str>,
    pub origin: Option<&'a str>,
}

pub struct Chooser<'a> {
    pub topology: Topology<'a>,
    named: SitesByName<'a, 'a>,
}

impl<'a> Chooser<'a> {
    pub fn new(topology: Topology<'a>, fleet: &'a Fleet) -> Self {
        Self { named: sites_by_name(&topology, fleet, &mut Report::default()), topology }
    }

    /// For each Site or Sites that the Placement names for this Template.
    pub fn sites(
        &self,
        placement: &PlacementSpec,
        template: &str,
        site: &Entry,
        facts: &[Fact<'a>],
    ) -> Vec<Choice<'a>> {
        let entries = placement.templates.iter().filter(|entry| entry.template == template);
        let names = entries.flat_map(|entry| match &entry.sites {
            Some(names) => names.iter().map(Some).collect(),
            None => vec![None],
        });
        let mut seen = HashSet::default();
        let choice = |name: Option<&String>| match name {
            Some(name) => self.named_choice(name, site, facts),
            None => self.parents_site(site),
        };
        names.filter(|name| seen.insert(*name)).map(choice).collect()
    }

    pub fn waves(&self, template: &str, site: &Entry, facts: &[Fact<'a>]) -> Vec<Choice<'a>> {
        let stated = self.topology.templates.iter().find(|stated| stated.resource.name() == template);
        let waves = stated.into_iter().flat_map(|stated| &stated.spec.rollout).zip(1..);
        let choices = waves.map(|(wave, number)| {
            by_selector(format!("wave {number} to {}", wave.template_id), &wave.select.0, site, facts)
        });
        choices.collect()
    }

    fn parents_site(&self, site: &Entry) -> Choice<'a> {
        let package = self.topology.package;
        let own = package.site_id().filter(|_| package.spec_field("siteId").is_some());
        let note = match own {
            Some(own) => format!("it goes where its parent is, on {own}"),
            None => "its deployment has no site".into(),
        };
        Choice {
            by: "no Site or Sites".into(),
            matches: own == Some(site.id()),
            terms: Vec::new(),
            note: Some(note),
        }
    }

    fn named_choice(&self, name: &str, site: &Entry, facts: &[Fact<'a>]) -> Choice<'a> {
        let set = self.topology.site_sets.iter().find(|set| set.resource.name() == name);
        if let Some(select) = set.and_then(|set| set.spec.select.as_ref()) {
            return by_selector(format!("Sites {name}"), &select.0, site, facts);
        }
        let by = format!("Site {name}");
        let single = self.topology.sites.iter().find(|single| single.resource.name() == name);
        let chosen = self.named.get(name).and_then(|sites| sites.as_ref()?.first()).map(|chosen| chosen.id());
        let mut choice = match single.and_then(|single| single.spec.select.as_ref()) {
            Some(select) => by_selector(by, &select.0, site, facts),
            None => Choice { by, matches: true, terms: Vec::new(), note: None },
        };
        let is_chosen = chosen == Some(site.id());
        if choice.terms.is_empty() || choice.matches != is_chosen {
            choice.note = Some(match chosen {
                Some(chosen) => format!("it stands for the one site {chosen}"),
                None => "it stands for no site yet".into(),
            });
        }
        Choice { matches: is_chosen, ..choice }
    }
}

fn by_selector<'a>(by: String, selector: &Selector, site: &Entry, facts: &[Fact<'a>]) -> Choice<'a> {
    let matches = site.matches(selector);
    let mut terms = Vec::new();
    for requirement in &selector.0 {
        let fact = facts.iter().find(|fact| fact.key == requirement.key);
        let (value, origin) = (fact.map(|fact| fact.value), fact.map(|fact| fact.origin));
        let holds = requirement.holds(value);
        if holds == matches {
            let term = Selector(vec![requirement.clone()]).to_string();
            terms.push(Term { term, holds, key: requirement.key.clone(), value, origin });
        }
    }
    let note = selector.0.is_empty().then(|| "its selector is empty, and so matches every site".into());
    Choice { by, matches, terms, note }
}
