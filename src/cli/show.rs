//! `kweave show`.

use anyhow::{Result, bail};
use branch::Stored;
use clap::Args;
use directory::Access;
use fleet::FleetState;
use fleet::standing::Phase;
use nephio::Area;
use sdk::{Resource, path};
use yaml::{Format, StreamWriter};

use super::choice::{self, Scope, Wanted};
use super::run_options::ExecOption;
use super::workspace::Workspace;
use super::{forecast, shipped, terminal};

#[derive(Args)]
pub struct Show {
    /// A site, or one of its deployments
    #[arg(value_name = "SITE[/NAME]")]
    target: String,
    /// Print the objects that the site has, and not those that it would get
    #[arg(long)]
    shipped: bool,
    /// Print what the site had at a date, or at a commit of the shipped or the source branch
    #[arg(long, value_name = "REV|DATE", conflicts_with = "shipped")]
    at: Option<String>,
    /// Print the values of Secrets too
    #[arg(long)]
    show_secrets: bool,
    #[command(flatten)]
    exec: ExecOption,
}

impl Show {
    pub fn run(self) -> Result<()> {
        let is_past = self.shipped || self.at.is_some();
        let mut workspace = Workspace::open(".".as_ref(), Access::Read)?;
        workspace.wanted = Wanted::by(&[&self.target]);
        let (state, scope) = match &self.at {
            Some(text) => self.state_at(text, &mut workspace)?,
            None => {
                let state = if is_past {
                    workspace.stored_fleet()?
                } else {
                    workspace.require_one_fleet()?;
                    forecast::approved_quietly(
                        workspace.resources.clone(),
                        &self.exec.run_options(),
                        &mut workspace,
                    )?
                };
                let scope = choice::scope(&self.target, &state)?;
                (state, scope)
            }
        };
        workspace.end_progress();
        if !is_past {
            check_states(&scope, &state)?;
        }
        let mut documents = Vec::new();
        for object in objects(&scope, &state)? {
            documents.push(if self.show_secrets {
                object.document().clone()
            } else {
                diff::without_secrets(object.document())?
            });
        }
        terminal::print_contents(|out| {
            let mut writer = StreamWriter::new(out, Format::YAML)?;
            documents.iter().try_for_each(|document| writer.append(document))
        })
    }

    fn state_at(&self, text: &str, workspace: &mut Workspace) -> Result<(FleetState, Scope)> {
        let fleet = workspace.only_fleet()?;
        let branch = shipped::required_branch("show --at", &fleet, &workspace.directory)?;
        let now = Stored::without_index(&branch, branch.tip()?)?;
        let (scope, commit) =
            (choice::scope_on_branch(&self.target, &now)?, branch::history::commit_at(text, &now)?);
        let then = Stored::without_index(&branch, commit)?;
        if !then.has_output(&scope.site, scope.name())? {
            terminal::warning(format_args!("{} had no output at {}", scope.id(), then.commit.short()));
        }
        let sites = [(scope.site.clone(), then.site(&scope.site, &fleet)?)].into();
        Ok((FleetState { fleet, sites, loose: Vec::new() }, scope))
    }
}

/// A deployment that would keep its last output is shown with that, which must not pass for the new one.
fn check_states(scope: &Scope, state: &FleetState) -> Result<()> {
    for (id, record) in state
        .sites
        .get(&scope.site)
        .into_iter()
        .flat_map(|site| site.records())
        .filter(|(id, _)| scope.covers(id))
    {
        let reason = record.reason.as_deref().unwrap_or_default();
        match record.phase {
            Some(Phase::Failed) => bail!("{id} fails to render: {reason}"),
            Some(Phase::Scheduled) | None => {}
            Some(phase) => terminal::warning(format_args!("{id} is {}: {reason}", phase.name())),
        }
    }
    Ok(())
}

/// In the order in which `kubectl apply -R` reads them.
fn objects<'s>(scope: &Scope, state: &'s FleetState) -> Result<Vec<&'s Resource>> {
    let Some(site) = state.sites.get(&scope.site) else { return Ok(Vec::new()) };
    let (clusters, mut objects) = (state.fleet.directory_of(Area::Clusters, ""), Vec::new());
    for object in &site.objects {
        let owners = site.owners(object, path::below(&clusters, object.file()).unwrap_or_default())?;
        if scope.deployment.is_none()
            || owners.is_some_and(|owners| owners.split(',').any(|owner| scope.covers(owner)))
        {
            objects.push(object);
        }
    }
    objects.sort_by_key(|object| object.position());
    Ok(objects)
}
