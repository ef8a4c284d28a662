//! `infra.nephio.org`: what a site offers, against what its deployments need.

use foldhash::{HashMap, HashSet};
use nephio::annotations::APPLY;
use nephio::kinds;
use sdk::{Report, Resource, quantity};
use yaml::{Digest, Node};

use super::members::{Member, Site};
use crate::catalog::Entry;
use crate::record::Uses;
use crate::site::Previous;
use crate::standing::{Phase, Standing};

pub fn is_infra(resource: &Resource) -> bool {
    resource.identity().group() == kinds::INFRA_GROUP && resource.get(&APPLY) != Ok(true)
}

fn spec_of(resource: &Resource) -> Option<Node<'_>> {
    resource.root().get("spec").ok()?
}

/// A need's quantity, and the offer's for the same field.
struct Claim<'a> {
    field: String,
    needed: &'a str,
    offered: &'a str,
}

/// Gathers the quantities below `need`. Any other value must equal the offer's, or be in its list.
fn compare<'a>(
    field: String,
    need: Node<'a>,
    offer: Option<Node<'a>>,
    claims: &mut Vec<Claim<'a>>,
) -> Result<(), String> {
    if need.is_mapping() || need.is_null() {
        let offered = |key| offer.and_then(|offer| offer.get(key).ok()?);
        return need.entries().try_for_each(|entry| {
            compare(format!("{field}.{}", entry.key), entry.value, offered(entry.key), claims)
        });
    }
    let amount = |node: Node<'a>| node.text().filter(|text| quantity::parse(text).is_some());
    if let Some((needed, offered)) = amount(need).zip(offer.and_then(amount)) {
        claims.push(Claim { field, needed, offered });
        return Ok(());
    }
    let choices = |node: Node<'a>| if node.is_sequence() { node.items().collect() } else { vec![node] };
    let is_offered = |wanted: Node| {
        offer.into_iter().flat_map(choices).any(|offered| Digest::of(offered) == Digest::of(wanted))
    };
    match choices(need).into_iter().find(|&wanted| !is_offered(wanted)) {
        Some(missing) => {
            let offered = offer.map_or("none".into(), |offer| offer.to_json().to_string());
            Err(format!("it needs {} for {field}, and the site offers {offered}", missing.to_json()))
        }
        None => Ok(()),
    }
}

/// A need is met by the offer of its kind and name, or else by the first of its kind that fits.
fn claims_of<'a>(member: &Member<'a>, offers: &[&'a Resource]) -> Result<Vec<Claim<'a>>, String> {
    let mut all = Vec::new();
    for need in member.package.resources.iter().filter(|resource| is_infra(resource)) {
        let kind = &need.identity().kind;
        let mut candidates: Vec<_> = offers.iter().filter(|offer| offer.identity().kind == *kind).collect();
        candidates.sort_by_key(|offer| offer.name() != need.name());
        let attempts = candidates.into_iter().map(|offer| {
            let mut claims = Vec::new();
            let compared = spec_of(need).map_or(Ok(()), |spec| {
                compare(format!("{kind}/{}", offer.name()), spec, spec_of(offer), &mut claims)
            });
            compared.map(|()| claims)
        });
        let best = attempts.reduce(|best, next| if best.is_err() && next.is_ok() { next } else { best });
        all.extend(best.unwrap_or_else(|| {
            Err(format!("it needs {}, and the site offers no {kind}", need.identity()))
        })?);
    }
    Ok(all)
}

fn uses_of(claims: &[Claim]) -> Uses {
    let mut uses = Uses::new();
    claims.iter().for_each(|claim| uses.entry(claim.field.clone()).or_default().push(claim.needed.into()));
    uses
}

fn total(uses: &Uses, field: &str) -> u128 {
    uses.get(field)
        .into_iter()
        .flatten()
        .filter_map(|text| quantity::parse(text))
        .fold(0, u128::saturating_add)
}

/// Holds back the scheduled deployments that the site cannot take. What is on the cluster already
/// counts first, a waiting deployment's last output included, so a newcomer never displaces it.
pub fn enforce(site: &mut Site, entry: Option<&Entry>, report: &mut Report) {
    let members = &mut site.members;
    let offers: Vec<_> = entry
        .into_iter()
        .flat_map(|site| &site.package.resources)
        .filter(|resource| is_infra(resource))
        .collect();
    let mut applicants = Vec::new();
    for (place, member) in members.iter_mut().enumerate().filter(|(_, member)| member.ships()) {
        match claims_of(member, &offers) {
            Ok(claims) => applicants.push((place, claims)),
            Err(reason) => member.standing = Standing::held(reason),
        }
    }
    let with_output: HashSet<_> = site.previous.iter().flat_map(Previous::owners).collect();
    applicants.sort_by_key(|(place, _)| !with_output.contains(&*members[*place].package.id));
    let mut taken: HashMap<String, u128> = HashMap::default();
    let account = |uses: &Uses, apply: fn(u128, u128) -> u128, taken: &mut HashMap<String, u128>| {
        for field in uses.keys() {
            let sum = taken.entry(field.clone()).or_default();
            *sum = apply(*sum, total(uses, field));
        }
    };
    members.iter().for_each(|member| account(&member.output.uses, u128::saturating_add, &mut taken));
    // One that shrinks may make room for one that was passed over, so go round until none moves.
    let mut has_admitted = true;
    while std::mem::take(&mut has_admitted) {
        applicants.retain(|(place, claims)| {
            let (member, uses) = (&mut members[*place], uses_of(claims));
            let after = |field: &str| taken.get(field).unwrap_or(&0).saturating_sub(total(&member.output.uses, field)).saturating_add(total(&uses, field));
            if let Some(Claim { field, needed, offered }) = claims.iter().find(|claim| Some(after(&claim.field)) > quantity::parse(claim.offered)) {
                member.standing = Standing::held(format!("it needs {needed} of {field}, which takes the site's deployments over the {offered} that it offers"));
                return true;
            }
            account(&member.output.uses, u128::saturating_sub, &mut taken);
            account(&uses, u128::saturating_add, &mut taken);
            (member.output.uses, member.standing, has_admitted) = (uses, Standing::SCHEDULED, true);
            false
        });
    }
    for member in members.iter().filter(|member| member.standing.phase == Phase::Held) {
        report.add(member.package.warning(format!("it is held back: {}", member.standing.cause())));
    }
}
