//! Writes, revokes and clears away the files in `approvals/`.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use fleet::approval_files::{self, ApprovalFile, ApprovalSpec};
use fleet::objects::seal_of;
use fleet::state::Terms;
use fleet::{Fleet, site_of};
use foldhash::{HashMap, HashSet};
use sdk::{Resource, path};
use yaml::{Change, Digest, Digester, Value};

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
    let forget =
        request.forget.iter().map(|&site| Ok((site.to_owned(), stored.site_digest(site)?.to_string())));
    let mut spec = ApprovalSpec {
        by: by.into(),
        time: time.to_string(),
        reason: request.reason.map(Into::into),
        shipped: stored.commit.id.clone(),
        deployments: request
            .deployments
            .iter()
            .map(|(id, terms)| (id.clone(), approval_files::entry(*terms)))
            .collect(),
        forget: forget.collect::<sdk::Result<_>>()?,
        salt: String::new(),
    };
    let plain = resource_of(&spec, "approval")?;
    let digest = Digest::of_text(plain.document().text());
    spec.salt = salt(plain.document().text(), digest);
    let name = format!("{}-{}", time.strftime("%Y-%m-%d-%H%M%S"), digest.short(8));
    let file = path::join(fleet.root(), &format!("{}/{name}.yaml", approval_files::DIRECTORY));
    resources.push(resource_of(&spec, &name)?.with_path(file.as_str()));
    Ok(file)
}

fn resource_of(spec: &ApprovalSpec, name: &str) -> Result<Resource> {
    Ok(Resource::local(approval_files::KIND, name, [("spec", Value::from(serde_json::to_value(spec)?))])?)
}

/// Git takes a deleted file and a new one for a rename if half of their pieces are the same. Two branches
/// that each clear one file away and add their own would then conflict. The pieces that name what an
/// approval replaces differ from any used file's, and the salt makes up what is missing to half.
fn salt(text: &str, seed: Digest) -> String {
    let own_piece = |line: &str| {
        let start = line.rfind(": from ")? + ": from ".len();
        // The piece that holds most of the digest.
        line.as_bytes().chunks(PIECE).nth((start + 16) / PIECE).map(<[u8]>::len)
    };
    let own: usize = text.split_inclusive('\n').filter_map(own_piece).sum();
    let digests = std::iter::successors(Some(seed), |last| Some(Digester::default().digest(*last).finish()));
    digests
        .take((text.len() + PIECE).saturating_sub(2 * own).div_ceil(32))
        .map(|digest| digest.to_string())
        .collect()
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
        for (deployment, entry) in &file.spec.deployments {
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

/// The IDs of the deployments that have an approval which has not shipped.
pub fn unshipped<'f>(stored: &Stored, fleet: &'f Fleet) -> Result<Vec<&'f str>> {
    let (mut usage, mut ids) = (Usage::new(stored), Vec::new());
    for file in files(fleet) {
        for (deployment, entry) in &file.spec.deployments {
            ids.extend((!usage.is_spent(file, deployment, entry)?).then_some(deployment.as_str()));
        }
    }
    Ok(ids)
}

/// Takes these deployments out of the approvals that have not shipped.
pub fn revoke(
    is_revoked: &dyn Fn(&str) -> bool,
    stored: &Stored,
    fleet: &Fleet,
    resources: &mut Vec<Resource>,
) -> Result<()> {
    let mut usage = Usage::new(stored);
    for file in files(fleet) {
        let (mut removals, mut is_needed) = (Vec::new(), !file.spec.forget.is_empty());
        for (deployment, entry) in &file.spec.deployments {
            if !usage.is_spent(file, deployment, entry)? {
                if is_revoked(deployment) {
                    removals.push((deployment, Change::Remove))
                } else {
                    is_needed = true
                }
            }
        }
        if !removals.is_empty() {
            resources.retain(|resource| resource.position() != file.resource.position());
            resources.extend(
                is_needed
                    .then(|| file.resource.edited(&Change::entries(removals).at(&["spec", "deployments"])))
                    .transpose()?,
            );
        }
    }
    Ok(())
}
