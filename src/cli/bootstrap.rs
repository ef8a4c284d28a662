//! `kweave bootstrap`.

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, ValueEnum};
use directory::Access;
use fleet::sync::bootstrap::{Bootstrap, IN_PARTS, Origin, WHOLE};
use fleet::{Fleet, objects};
use git::Git;
use nephio::SyncTool;
use sdk::path;
use yaml::{Document, Format, StreamWriter};

use super::choice::{self, Wanted};
use super::terminal;
use super::workspace::Workspace;

#[derive(Args)]
pub struct Command {
    /// The site that the cluster is
    site: String,
    /// What applies manifests on that cluster
    #[arg(long = "for", value_name = "TOOL")]
    tool: Tool,
    /// The fleet's Git repository, or the oci://REGISTRY/PREFIX that `kweave publish` pushes to
    #[arg(long)]
    url: String,
    /// The branch to follow [default: the shipped branch, else origin's default, else the current one]
    #[arg(long)]
    branch: Option<String>,
    /// The tag to follow in a registry [default: latest]
    #[arg(long, conflicts_with = "branch")]
    tag: Option<String>,
    /// The Secret in flux-system that has the credentials for the URL
    #[arg(long, value_name = "NAME")]
    secret: Option<String>,
    /// Have Flux reach the registry without TLS
    #[arg(long, conflicts_with = "branch")]
    plain_http: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Tool {
    Flux,
    Argocd,
}

impl Command {
    pub fn run(self) -> Result<()> {
        ensure!(
            self.tool == Tool::Flux || (self.secret.is_none() && !self.plain_http),
            "--secret and --plain-http are for Flux; Argo CD keeps both with the repository, as `argocd repo add` sets them"
        );
        let mut workspace = Workspace::open(".".as_ref(), Access::Read)?;
        workspace.wanted = Wanted::by(&[&self.site]);
        let state = workspace.fleet_even_if_faulty()?;
        workspace.end_progress();
        let (scope, fleet) = (choice::scope(&self.site, &state)?, &state.fleet);
        ensure!(scope.deployment.is_none(), "{} is a deployment; name its site, {}", scope.id(), scope.site);

        let site = state.sites.get(&scope.site);
        let mut site_objects: Vec<_> = site.into_iter().flat_map(|site| &site.objects).collect();
        let waiting = state.deployments_of(&scope.site).flat_map(|package| &package.resources);
        site_objects.extend(waiting.filter(|resource| objects::is_object(resource) == Ok(true)));
        let git = Git::at(workspace.directory.root());
        let bootstrap = Bootstrap {
            fleet,
            site: &scope.site,
            root: &root_in_repository(fleet, &git)?,
            origin: self.origin(&scope.site, fleet, &git)?,
            secret: self.secret.as_deref(),
            objects: site_objects,
        };
        let tool = if self.tool == Tool::Flux { SyncTool::Flux } else { SyncTool::ArgoCd };
        let documents = bootstrap.objects_for(tool).into_iter().map(|data| Document::new(&data.into()));
        let documents = documents.collect::<Result<Vec<_>, _>>()?;
        if tool == SyncTool::ArgoCd && bootstrap.needs_decryption() {
            terminal::warning(format_args!(
                "{} has a file that SOPS encrypted, and Argo CD cannot decrypt it",
                scope.site
            ));
        }
        if fleet.settings.sync.is_some_and(|sync| sync != tool) {
            terminal::warning(
                "the Fleet's spec.sync is for the other tool, so this cluster applies its site in no order",
            );
        }
        terminal::print(|out| {
            if tool == SyncTool::Flux && fleet.settings.sync == Some(tool) {
                writeln!(
                    out,
                    "# If the cluster has the Kustomization `{WHOLE}` too, suspend that once `{IN_PARTS}` is ready, and"
                )?;
                writeln!(
                    out,
                    "# only then delete it. Flux deletes the objects of one that is not suspended."
                )?;
            }
            let mut writer = StreamWriter::new(out, Format::YAML)?;
            documents.iter().try_for_each(|document| writer.append(document))
        })
    }

    fn origin(&self, site: &str, fleet: &Fleet, git: &Git) -> Result<Origin> {
        if let Some(prefix) = self.url.strip_prefix("oci://") {
            ensure!(self.branch.is_none(), "a registry has no branches; use --tag");
            let prefix = prefix.trim_end_matches('/');
            let has_version = prefix.split_once('/').is_some_and(|(_, name)| name.contains([':', '@']));
            ensure!(
                !prefix.is_empty() && !has_version,
                "--url takes oci://REGISTRY/PREFIX, without a site or a tag"
            );
            let tag = self.tag.clone().unwrap_or("latest".into());
            return Ok(Origin::Oci {
                url: format!("oci://{prefix}/{site}"),
                tag,
                is_plain_http: self.plain_http,
            });
        }
        ensure!(self.tag.is_none() && !self.plain_http, "--tag and --plain-http are for an oci:// URL");
        let branch = match (&self.branch, &fleet.settings.ship) {
            (Some(branch), Some(ship)) if *branch == ship.from => {
                bail!("{branch} is the fleet's source, and has no clusters/; clusters follow {}", ship.branch)
            }
            (Some(branch), _) => branch.clone(),
            (None, Some(ship)) => ship.branch.clone(),
            (None, None) => {
                default_branch(git).context("Git names no branch here; give one with --branch")?
            }
        };
        Ok(Origin::Git { url: self.git_url()?, branch })
    }

    /// Flux does not take Git's short form, `user@host:path`.
    fn git_url(&self) -> Result<String> {
        let url = &self.url;
        match (url.split_once("://"), url.split_once(':')) {
            (Some(("https" | "http" | "ssh", rest)), _) if !rest.is_empty() => Ok(url.clone()),
            (None, Some((host, repository))) if host.contains('@') && !host.contains('/') => {
                Ok(match self.tool {
                    Tool::Flux => format!("ssh://{host}/{}", repository.trim_start_matches('/')),
                    Tool::Argocd => url.clone(),
                })
            }
            _ => bail!("--url takes an https://, http://, ssh:// or oci:// URL that the cluster can reach"),
        }
    }
}

fn root_in_repository(fleet: &Fleet, git: &Git) -> Result<String> {
    let prefix = if git.is_repository()? { git.lines(&["rev-parse", "--show-prefix"])?.pop() } else { None };
    Ok(path::join(&path::clean(&prefix.unwrap_or_default()), fleet.root()))
}

/// The current branch may be one that is to be merged, so origin's default comes first.
fn default_branch(git: &Git) -> Option<String> {
    let named = |name, prefix| {
        let target = git.lines(&["symbolic-ref", "--quiet", name]).ok()?.pop()?;
        target.strip_prefix::<&str>(prefix).map(String::from)
    };
    named("refs/remotes/origin/HEAD", "refs/remotes/origin/").or_else(|| named("HEAD", "refs/heads/"))
}
