//! One cause is one message: what is found alike in many deployments or sites is said once, with a count.

use foldhash::{HashMap, HashSet};
use nephio::Area;
use sdk::{Finding, Report, Severity, path};

use crate::model::Fleet;

/// What findings with one cause have in common.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Cause {
    noun: &'static str,
    /// From the site's directory.
    file: String,
    /// Without the site's ID.
    message: String,
}

/// Keeps the findings of the first package that each cause is found in. `deployments` are the IDs
/// of those that the findings may be about.
pub fn fold(report: &mut Report, deployments: &[String], fleet: &Fleet) {
    if report.problems().nth(1).is_none() {
        return;
    }
    let mut packages = HashMap::default();
    for id in deployments {
        packages.insert(fleet.directory_of(Area::Deployments, id), ("deployments", id.as_str()));
    }
    for site in fleet.sites.entries() {
        packages.insert(site.package.directory.clone(), ("sites", site.id()));
    }
    let mut found = Vec::new();
    let mut places: HashMap<Cause, (&str, HashSet<&str>)> = HashMap::default();
    for finding in std::mem::take(&mut report.findings) {
        let cause = cause_of(&finding, &packages);
        if let Some((cause, id)) = &cause {
            let (first, all) = places.entry(cause.clone()).or_insert((id, HashSet::default()));
            all.insert(id);
            if first != id {
                continue;
            }
        }
        found.push((finding, cause));
    }
    for (finding, cause) in found {
        report.add(match cause.map(|(cause, _)| (places[&cause].1.len(), cause.noun)) {
            Some((count @ 2.., noun)) => finding.during(format!("in {count} {noun}, such as this one")),
            _ => finding,
        });
    }
}

/// With the ID of the package that the finding is about.
fn cause_of<'p>(
    finding: &Finding,
    packages: &HashMap<String, (&'static str, &'p str)>,
) -> Option<(Cause, &'p str)> {
    let file = finding.file().filter(|_| finding.severity() != Severity::Info)?;
    let (directory, &(noun, id)) =
        path::ancestors(file).find_map(|directory| packages.get_key_value(directory))?;
    let (site, name) = if noun == "sites" { (id, "") } else { (path::directory(id), path::file_name(id)) };
    let mut message = finding.message().to_owned();
    for before in [" ", "/", "`"] {
        message = message.replace(&format!("{before}{site}/"), before);
    }
    let message =
        message.strip_prefix(&format!("{site}/")).unwrap_or(&message).replace(&format!("{site:?}"), "");
    let file = path::join(name, path::below(directory, file)?);
    Some((Cause { noun, file, message }, id))
}
