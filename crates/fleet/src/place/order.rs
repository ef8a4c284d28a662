//! `after` on a Placement's entry: the deployments that one needs on its site.

use foldhash::HashMap;
use sdk::{Result, path};

use super::recipe::Child;
use crate::topology::{PlacementSpec, Stated};

/// One item of `after`.
#[derive(Clone)]
pub struct Need {
    /// As it was typed.
    pub text: String,
    /// The name of the deployment that it stands for.
    pub name: String,
}

/// The Placements of one package, and what the names of their deployments end in.
pub struct Names<'t, 'p> {
    pub placements: &'t [Stated<'p, PlacementSpec>],
    pub suffix: String,
}

impl Names<'_, '_> {
    pub fn of(&self, placement: &str, template: &str) -> String {
        format!("{placement}-{template}{}", self.suffix)
    }

    /// Those of all entries, also of one that selects no site.
    pub fn all(&self) -> impl Iterator<Item = String> {
        self.placements.iter().flat_map(|placement| {
            placement.spec.templates.iter().map(|entry| self.of(placement.resource.name(), &entry.template))
        })
    }

    /// What `text` stands for in an entry of the Placement named `own`.
    pub fn need(&self, text: &str, own: &str) -> Result<Need> {
        let placing = |template: &str| -> Vec<&str> {
            let has_it = |placement: &&Stated<PlacementSpec>| {
                placement.spec.templates.iter().any(|entry| entry.template == template)
            };
            self.placements.iter().filter(has_it).map(|placement| placement.resource.name()).collect()
        };
        let parts: Vec<_> = text.split('/').collect();
        let is_name = |part: &&str| !part.is_empty() && !part.contains(',');
        let name = match parts[..] {
            [template] if is_name(&template) => match placing(template)[..] {
                [only] => self.of(only, template),
                ref all if all.is_empty() || all.contains(&own) => self.of(own, template),
                ref all => {
                    let all = all.join(" and ");
                    return Err(format!(
                        "`after` names {text:?}, which the Placements {all} place; write PLACEMENT/{text}"
                    )
                    .into());
                }
            },
            [placement, template] if placing(template).contains(&placement) => self.of(placement, template),
            // A Placement of another package is a topology's, whose deployments have no suffix.
            [placement, template] if parts.iter().all(is_name) => format!("{placement}-{template}"),
            _ => return Err(format!("`after` takes TEMPLATE or PLACEMENT/TEMPLATE, and has {text:?}").into()),
        };
        Ok(Need { text: text.into(), name })
    }
}

/// Refuses children of one site that wait for each other.
pub fn refuse_cycle(children: &[Child]) -> Result<()> {
    let ordered = children.iter().filter(|child| !child.after.is_empty());
    let mut left: HashMap<_, _> = ordered.map(|child| (path::file_name(&child.id), child)).collect();
    // Takes out those that wait for none of the rest, until each that is left waits for another.
    while let Some(free) = left.iter().find(|(_, child)| first_need(child, &left).is_none()) {
        let name = *free.0;
        left.remove(name);
    }
    let Some(mut child) = left.values().copied().min_by_key(|child| &child.id) else { return Ok(()) };
    let mut chain: Vec<&str> = Vec::new();
    while !chain.contains(&child.id.as_str()) {
        chain.push(&child.id);
        child = first_need(child, &left).unwrap_or(child);
    }
    let cycle = chain.into_iter().skip_while(|id| *id != child.id).chain([child.id.as_str()]);
    let cycle = Vec::from_iter(cycle.map(path::file_name)).join(" after ");
    Err(child.recipe.placement.error(format!("`after` makes a cycle, {cycle}; take one of these out")))
}

fn first_need<'c>(child: &Child, among: &HashMap<&str, &'c Child>) -> Option<&'c Child> {
    child.after.iter().find_map(|need| among.get(need.name.as_str()).copied())
}
