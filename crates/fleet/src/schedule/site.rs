//! One site's output, from its deployments and from what is there already.

use foldhash::HashMap;
use nephio::{Area, Infra};
use sdk::{Finding, Host, Report, Resource, Result, path};

use super::objects::Object;
use super::output::{self, Previous};
use super::{Standing, State, foundations, helm, infra, ledger, seal};
use crate::failure::{self, Attempt, OnFault};
use crate::{Fleet, Package};

/// One deployment of a site.
#[derive(Clone)]
pub struct Member<'f> {
    pub package: &'f Package,
    pub standing: Standing,
    /// As the last run recorded it, until this one has decided.
    pub output: ledger::Output,
    /// Whether version 1 scheduled these very data, and this is the first run since.
    pub is_upgraded: bool,
}

pub struct Site<'f> {
    pub id: &'f str,
    pub members: Vec<Member<'f>>,
    pub previous: Vec<Previous>,
}

pub struct Scheduler<'f> {
    pub fleet: &'f Fleet,
    pub helm: helm::Charts<'f>,
    pub host: &'f Host,
    pub on_fault: OnFault,
}

impl<'f> Site<'f> {
    pub fn new(id: &'f str) -> Self {
        Self { id, members: Vec::new(), previous: Vec::new() }
    }

    fn unchanged_output(&self) -> Vec<Resource> {
        self.previous.iter().map(|old| old.resource.clone()).collect()
    }

    fn scheduled(&mut self) -> impl Iterator<Item = &mut Member<'f>> {
        self.members.iter_mut().filter(|member| member.standing.is_scheduled())
    }
}

impl Member<'_> {
    fn fail(&mut self, fault: &Finding) {
        self.standing = Standing::new(State::Failed, failure::reason(self.package, fault));
    }
}

impl<'f> Scheduler<'f> {
    /// The resources that are to be in the site's directory.
    pub fn output_of(&self, site: &mut Site<'f>, report: &mut Report) -> Result<Vec<Resource>> {
        if self.fleet.freezes.contains_key(site.id) {
            return Ok(site.unchanged_output());
        }
        if self.on_fault == OnFault::Stop {
            return self.new_output(site, report);
        }
        while site.scheduled().next().is_some() {
            let members = site.members.clone();
            let fault = match self.on_fault.attempt(report, |report| self.new_output(site, report))? {
                Attempt::Done(output) => return Ok(output),
                Attempt::Failed(fault) => fault,
            };
            site.members = members;
            let file = fault.file().unwrap_or_default();
            let culprit =
                site.scheduled().find(|member| path::below(&member.package.directory, file).is_some());
            let Some(culprit) = culprit else {
                // A schedule plugin works on the whole site.
                site.scheduled().for_each(|member| member.fail(&fault));
                return Ok(site.unchanged_output());
            };
            culprit.fail(&fault);
        }
        let has_failed = site.members.iter().any(|member| member.standing.state == State::Failed);
        let on_fault = if has_failed { OnFault::KeepGoing } else { OnFault::Stop };
        Ok(match on_fault.attempt(report, |report| self.new_output(site, report))? {
            Attempt::Done(output) => output,
            Attempt::Failed(_) => site.unchanged_output(),
        })
    }

    fn new_output(&self, site: &mut Site<'f>, report: &mut Report) -> Result<Vec<Resource>> {
        if self.fleet.settings.infra == Infra::Enforce {
            infra::enforce(site, self.fleet.sites.get(site.id), report);
        }
        let mut objects = self.consistent_objects(site, report)?;
        objects.extend(foundations::still_needed(site, &objects, report));
        seal::record(&mut site.members, &objects, &self.fleet.settings, report)?;

        let clusters = self.fleet.directory_of(Area::Clusters, "");
        let written = output::lay_out(&objects, &site.previous, &path::join(&clusters, site.id))?;
        let mut encrypted: HashMap<&str, Vec<String>> = HashMap::default();
        for object in written.iter().filter(|object| object.resource.is_encrypted()) {
            for owner in object.owners.split(',') {
                encrypted
                    .entry(owner)
                    .or_default()
                    .extend(path::below(&clusters, object.resource.file()).map(Into::into));
            }
        }
        for member in &mut site.members {
            member.output.encrypted = encrypted.remove(&*member.package.id).unwrap_or_default();
            member.output.encrypted.sort_unstable();
            member.output.encrypted.dedup();
        }
        Ok(written.into_iter().map(|object| object.resource).collect())
    }

    /// The new and the kept objects, once every deployment that does not fit among them is held.
    fn consistent_objects(&self, site: &mut Site<'f>, report: &mut Report) -> Result<Vec<Object>> {
        loop {
            let mut attempt = report.branch();
            let mut objects = self.objects_of(site, &mut attempt)?;
            seal::defer_new_rules(site, &mut objects, &mut attempt);
            objects.extend(output::kept_objects(site, &objects, &self.fleet.settings));
            // A new output that contradicts a kept one waits too. An error instead would keep
            // the other deployment from ever being rendered and approved.
            if let Some((new, kept)) = output::conflict(&objects)? {
                let (object, other) = (new.resource.identity(), &kept.owner);
                let reason =
                    format!("its {object} differs from the one that {other} still has on the cluster");
                report.add(
                    new.resource.warning(format!("{} keeps its last output, because {reason}", new.owner)),
                );
                let member = site.scheduled().find(|member| *member.package.id == *new.owner);
                self.hold(member.ok_or_else(|| output::clash(new, kept))?, reason);
                continue;
            }
            let mut reasons = foundations::unfounded(site, &objects)?;
            if reasons.is_empty() {
                report.append(attempt);
                return Ok(objects);
            }
            for member in &mut site.members {
                let Some(reason) = reasons.remove(&member.package.id) else { continue };
                report.findings.extend(
                    member.package.state().map(|state| state.warning(format!("it is held back: {reason}"))),
                );
                self.hold(member, reason);
            }
        }
    }

    /// Its last output stays, and takes from the site what it took before.
    fn hold(&self, member: &mut Member, reason: String) {
        member.standing = Standing::held(reason);
        member.output =
            self.fleet.ledger.get(&member.package.id).map(|record| record.output.clone()).unwrap_or_default();
    }
}
