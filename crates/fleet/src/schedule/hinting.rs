//! Which [hints](crate::hints) each object of a site gets.

use std::collections::{BTreeMap, BTreeSet};

use nephio::SyncTool;
use sdk::{Resource, Result, path};

use super::definitions::Definitions;
use super::members::Site;
use super::output::Written;
use crate::hints::{self, ARGO_HOOK, ARGO_OPTIONS, ARGO_WAVE, FLUX_FORCE, Hints};
use crate::model::Fleet;
use crate::order::Order;

const HELM_HOOK: &str = "helm.sh/hook";

pub fn add(written: &mut [Written], site: &Site, order: &Order, fleet: &Fleet) -> Result<()> {
    let has_waves = fleet.settings.sync == Some(SyncTool::ArgoCd);
    let is_concerned = |object: &Written| is_immutable(&object.resource) || hints::has_any(&object.resource);
    if !has_waves && !written.iter().any(is_concerned) {
        return Ok(());
    }
    let plain: Vec<_> = written.iter().map(|object| hints::without(&object.resource)).collect();
    let waves = has_waves.then(|| Waves::of(written, &plain, order));
    let definitions = Definitions::of(&plain);
    for (object, plain) in written.iter_mut().zip(&plain) {
        let is_out_of_reach = |owner: &str| fleet.is_frozen(owner) || site.state.conflicted.contains(owner);
        let is_as_left =
            || site.previous.iter().any(|old| old.resource.document() == object.resource.document());
        if object.owners.split(',').any(is_out_of_reach) && is_as_left() {
            continue;
        }
        let mut hints = Hints::new();
        if is_immutable(plain) && has_ever_changed(object, site) {
            ask_for_replacement(plain, &mut hints);
        }
        if let Some(waves) = &waves {
            hints.insert(ARGO_WAVE, waves.of_object(object, plain).to_string());
            if names_of(object).all(|name| !order.needs_of(name).is_empty()) {
                ask_for_patience(plain, &definitions, &mut hints);
            }
        }
        object.resource = hints::with(&object.resource, &hints)?;
    }
    Ok(())
}

fn annotation<'r>(object: &'r Resource, key: &str) -> Option<&'r str> {
    object.annotation(key).ok()?
}

fn names_of(object: &Written) -> impl Iterator<Item = &str> {
    object.owners.split(',').map(path::file_name)
}

/// Whether it runs once, and the server refuses a change to what it runs.
fn is_immutable(object: &Resource) -> bool {
    object.is("batch", "Job") || (object.is("", "Pod") && is_hook(object))
}

/// Argo CD makes a hook anew at each sync.
fn is_hook(object: &Resource) -> bool {
    annotation(object, HELM_HOOK).or(annotation(object, ARGO_HOOK)).is_some()
}

/// Whether a cluster may have another version of it. A cluster can be any number of commits behind,
/// so the hints stay once they are given.
fn has_ever_changed(object: &Written, site: &Site) -> bool {
    let mut earlier =
        site.previous.iter().filter(|old| old.resource.identity() == object.resource.identity());
    earlier.any(|old| {
        let (plain, mut hints) = (hints::without(&old.resource), Hints::new());
        ask_for_replacement(&plain, &mut hints);
        let was_asked = |(key, value): (&&str, &String)| {
            annotation(&old.resource, key).is_some_and(|found| found.contains(value))
        };
        old.digest != object.digest || (!hints.is_empty() && hints.iter().all(was_asked))
    })
}

fn ask_for_replacement(object: &Resource, hints: &mut Hints) {
    if annotation(object, FLUX_FORCE).is_none() {
        hints.insert(FLUX_FORCE, "enabled".into());
    }
    if !is_hook(object) {
        add_option("Force", object, hints);
        add_option("Replace", object, hints);
    }
}

/// For an object that comes after other deployments. Argo CD tries all objects, and runs the hooks of
/// `pre-install`, before its first wave.
fn ask_for_patience(object: &Resource, definitions: &Definitions, hints: &mut Hints) {
    if !definitions.knows(object.identity()) {
        add_option("SkipDryRunOnMissingResource", object, hints);
    }
    if is_early_hook(object) {
        hints.insert(ARGO_HOOK, "Sync".into());
    }
}

/// Turns one of Argo CD's sync options on, unless the object sets it.
fn add_option(name: &str, object: &Resource, hints: &mut Hints) {
    let options = hints.get(ARGO_OPTIONS).map(String::as_str).or(annotation(object, ARGO_OPTIONS));
    let options = options.unwrap_or_default();
    if !options.split(',').any(|option| option.trim().split('=').next() == Some(name)) {
        let separator = if options.is_empty() { "" } else { "," };
        hints.insert(ARGO_OPTIONS, format!("{options}{separator}{name}=true"));
    }
}

fn is_early_hook(object: &Resource) -> bool {
    let is_early = |hook: &str| matches!(hook.trim(), "pre-install" | "pre-upgrade");
    annotation(object, ARGO_HOOK).is_none()
        && annotation(object, HELM_HOOK).is_some_and(|hooks| hooks.split(',').any(is_early))
}

/// An object's place among those of its deployment: the early hooks first, and then by its own wave.
type Rank = (bool, i64);

fn own_wave(object: &Resource) -> Option<i64> {
    let number = |key| annotation(object, key)?.parse::<i32>().ok();
    number(ARGO_WAVE).or(number("helm.sh/hook-weight")).map(Into::into)
}

fn rank_of(object: &Resource) -> Rank {
    (!is_early_hook(object), own_wave(object).unwrap_or(0))
}

fn is_foundation(object: &Resource) -> bool {
    object.identity().is_namespace() || object.identity().is_crd()
}

/// Argo CD's sync waves for one site. Namespaces and CRDs come first. A deployment that needs no other
/// keeps its objects' own waves, and any other starts behind the last wave of those that it needs.
struct Waves {
    of_foundations: i64,
    /// By the name of a deployment that comes after others, and the rank of its object.
    later: BTreeMap<(String, Rank), i64>,
}

impl Waves {
    fn of(written: &[Written], plain: &[Resource], order: &Order) -> Self {
        let mut ranks: BTreeMap<&str, BTreeSet<Rank>> = BTreeMap::new();
        for (object, plain) in written.iter().zip(plain).filter(|(_, plain)| !is_foundation(plain)) {
            names_of(object).for_each(|name| _ = ranks.entry(name).or_default().insert(rank_of(plain)));
        }
        let first = ranks.values().flatten().map(|(_, wave)| *wave).fold(0, i64::min);
        let (mut later, mut last) = (BTreeMap::new(), BTreeMap::<&str, i64>::new());
        for &name in &order.names {
            let own = ranks.remove(name).unwrap_or_default();
            let end = match order.needs_of(name).iter().map(|need| last[need]).max() {
                None => own.iter().map(|(_, wave)| *wave).fold(0, i64::max),
                Some(before) => {
                    later.extend(
                        own.iter().zip(before + 1..).map(|(rank, wave)| ((name.into(), *rank), wave)),
                    );
                    before + own.len() as i64
                }
            };
            last.insert(name, end);
        }
        Self { of_foundations: first - 1, later }
    }

    /// One that deployments share comes with the first of them.
    fn of_object(&self, object: &Written, plain: &Resource) -> i64 {
        if is_foundation(plain) {
            return own_wave(plain).map_or(self.of_foundations, |own| own.min(self.of_foundations));
        }
        let rank = rank_of(plain);
        let wave_in = |name: &str| self.later.get(&(name.into(), rank)).copied().unwrap_or(rank.1);
        names_of(object).map(wave_in).min().unwrap_or(rank.1)
    }
}
