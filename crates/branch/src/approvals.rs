//! Writes, revokes and clears away the files in `approvals/`.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use fleet::approval_files::{self, ApprovalFile, ApprovalSpec};
use fleet::objects::seal_of;
use fleet::state::Terms;
use fleet::{Fleet, site_of};
use foldhash::{HashMap, HashSet};
use sdk::{Resource, path};
use yaml::{Digest, Digester, Value};

use crate::commit::is_id;
use crate::stored::Stored;

/// Git compares two files in pieces of this many bytes, or up to the end of a line.
const PIECE: usize = 64;

#[derive(Default)]
pub struct Request<'a> {
    pub reason: Option<&'a str>,
    /// By the deployment's ID.
    pub deployments: BTreeMap<String, Terms>,
    /// The IDs of the sites to forget.
    pub forget: Vec<&'a str>,
}

/// Adds one file to `resources`, and takes those away that have been used. Gives the new file's path.
pub fn add(
    request: &Request,
    stored: &Stored,
    fleet: &Fleet,
    resources: &mut Vec<Resource>,
) -> Result<String> {
    clear_used(stored, fleet, resources)?;
    let forget =
        request.forget.iter().map(|&site| Ok((site.to_owned(), stored.site_digest(site)?.to_string())));
    let spec = ApprovalSpec {
        reason: request.reason.map(Into::into),
        deployments: request
            .deployments
            .iter()
            .map(|(id, terms)| (id.clone(), approval_files::entry(*terms)))
            .collect(),
        forget: forget.collect::<sdk::Result<_>>()?,
        ..ApprovalSpec::default()
    };
    write(spec, stored, fleet, resources)
}

/// Signs the spec with Git's user and the time, and adds it to `resources`. Gives its file's path.
fn write(
    mut spec: ApprovalSpec,
    stored: &Stored,
    fleet: &Fleet,
    resources: &mut Vec<Resource>,
) -> Result<String> {
    // Git answers with a name, an address, the time in seconds, and a time zone.
    let identity = stored
        .branch
        .git
        .lines(&["var", "GIT_AUTHOR_IDENT"])
        .context("an approval names Git's user")?
        .concat();
    let mut fields = identity.rsplitn(3, ' ').skip(1);
    let time = fields.next().and_then(|seconds| jiff::Timestamp::from_second(seconds.parse().ok()?).ok());
    let (time, by) =
        time.zip(fields.next()).with_context(|| format!("Git gives its user as {identity:?}"))?;
    (spec.by, spec.time, spec.shipped) = (by.into(), time.to_string(), stored.commit.id.clone());
    let plain = resource_of(&spec, "approval")?;
    // With the other files' names, an approval that is given again at once is not the one that was revoked.
    let texts = files(fleet).map(|file| file.resource.name()).chain([plain.document().text()]);
    let digest = Digest::of_all(texts.map(Digest::of_text));
    spec.salt = salt(plain.document().text(), digest);
    let name = format!("{}-{}", time.strftime("%Y-%m-%d-%H%M%S"), digest.short(8));
    let file = path::join(fleet.root(), &format!("{}/{name}.yaml", approval_files::DIRECTORY));
    resources.push(resource_of(&spec, &name)?.with_path(file.as_str()));
    Ok(file)
}

fn resource_of(spec: &ApprovalSpec, name: &str) -> Result<Resource> {
    Ok(Resource::local(approval_files::KIND, name, [("spec", Value::from(serde_json::to_value(spec)?))])?)
}

/// Git takes a deleted file and a new one for a rename if half of them is the same. Two branches that each
/// delete one file and add their own would then conflict. Two approvals can agree in all of their entries,
/// so the salt is longer than the rest.
fn salt(text: &str, seed: Digest) -> String {
    let digests = std::iter::successors(Some(seed), |last| Some(Digester::default().digest(*last).finish()));
    digests.take((text.len() + PIECE).div_ceil(32)).map(|digest| digest.to_string()).collect()
}

/// Answers what has become of entries, reading each site's record once.
struct Usage<'a> {
    stored: &'a Stored<'a>,
    revisions: HashMap<String, HashMap<String, Digest>>,
    /// By the ID of a commit: whether the tip descends from it.
    seen: HashMap<String, bool>,
}

impl<'a> Usage<'a> {
    fn new(stored: &'a Stored<'a>) -> Self {
        Self { stored, revisions: HashMap::default(), seen: HashMap::default() }
    }

    /// An approval that was given on a newer state of the branch than this clone has is not judged.
    fn can_judge(&mut self, file: &ApprovalFile) -> Result<bool> {
        let commit = &file.spec.shipped;
        if !self.seen.contains_key(commit) {
            let is_seen =
                is_id(commit) && self.stored.branch.git.is_ancestor(commit, &self.stored.commit.id)?;
            self.seen.insert(commit.clone(), is_seen);
        }
        Ok(self.seen[commit])
    }

    /// Whether the deployment has changed since, by this approval or otherwise.
    fn is_spent(&mut self, file: &ApprovalFile, deployment: &str, entry: &str) -> Result<bool> {
        let site = site_of(deployment);
        if !self.revisions.contains_key(site) {
            let records = self.stored.site_record(site)?.unwrap_or_default().deployments.into_iter();
            self.revisions.insert(
                site.into(),
                records.filter_map(|(name, record)| Some((name, record.revision?.0))).collect(),
            );
        }
        let revision =
            self.revisions[site].get(path::file_name(deployment)).copied().unwrap_or_else(|| seal_of([]));
        Ok(approval_files::terms_of(entry).is_some_and(|terms| terms.replaces != revision)
            && self.can_judge(file)?)
    }

    fn is_used_up(&mut self, file: &ApprovalFile) -> Result<bool> {
        for (deployment, entry) in file.spec.revokes.values().flatten().chain(&file.spec.deployments) {
            if !self.is_spent(file, deployment, entry)? {
                return Ok(false);
            }
        }
        for (site, named) in &file.spec.forget {
            if self.stored.site_digest(site)?.to_string() == *named {
                return Ok(false);
            }
        }
        self.can_judge(file)
    }
}

fn files(fleet: &Fleet) -> impl Iterator<Item = &ApprovalFile> {
    fleet.approval_files.iter().flat_map(|approvals| &approvals.files).map(|file| &**file)
}

fn clear_used(stored: &Stored, fleet: &Fleet, resources: &mut Vec<Resource>) -> Result<()> {
    let (mut usage, mut used) = (Usage::new(stored), HashSet::default());
    for file in files(fleet) {
        used.extend(usage.is_used_up(file)?.then(|| file.resource.position()));
    }
    resources.retain(|resource| !used.contains(&resource.position()));
    Ok(())
}

/// The entries that have neither shipped nor been revoked, each with its deployment's ID and its file.
fn open_entries<'f>(stored: &Stored, fleet: &'f Fleet) -> Result<Vec<(&'f String, &'f ApprovalFile)>> {
    let (mut usage, mut entries) = (Usage::new(stored), Vec::new());
    for file in files(fleet) {
        for (deployment, entry) in &file.spec.deployments {
            let mut grants = fleet.approval_files.iter().flat_map(|all| all.of_site(site_of(deployment)));
            let stands =
                grants.any(|grant| grant.deployment == *deployment && std::ptr::eq(&*grant.file, file));
            if stands && !usage.is_spent(file, deployment, entry)? {
                entries.push((deployment, file));
            }
        }
    }
    Ok(entries)
}

/// The IDs of the deployments that have an approval which has not shipped.
pub fn unshipped<'f>(stored: &Stored, fleet: &'f Fleet) -> Result<Vec<&'f str>> {
    Ok(open_entries(stored, fleet)?.into_iter().map(|(deployment, _)| deployment.as_str()).collect())
}

/// Adds one file, which takes back these deployments' approvals that have not shipped.
pub fn revoke(
    is_revoked: &dyn Fn(&str) -> bool,
    stored: &Stored,
    fleet: &Fleet,
    resources: &mut Vec<Resource>,
) -> Result<()> {
    let mut spec = ApprovalSpec::default();
    for (deployment, file) in open_entries(stored, fleet)?.into_iter().filter(|(id, _)| is_revoked(id)) {
        let entries = spec.revokes.entry(file.resource.name().into()).or_default();
        entries.insert(deployment.clone(), file.spec.deployments[deployment].clone());
    }
    if !spec.revokes.is_empty() {
        write(spec, stored, fleet, resources)?;
    }
    Ok(())
}
