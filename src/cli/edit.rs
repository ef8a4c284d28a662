//! `kweave edit`.

use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use directory::Access;
use fleet::standing::Phase;
use fleet::{FleetState, Package, judge, schedule};
use operate::overriding::Overrider;
use sdk::{Manifests, Report, Resource, read_file};
use yaml::{Format, Stream, StreamWriter};

use super::choice::Wanted;
use super::run_options::ExecOption;
use super::terminal::{self, count};
use super::workspace::Workspace;
use super::{choice, forecast};

#[derive(Args)]
pub struct Edit {
    /// The deployment's ID
    #[arg(value_name = "SITE/NAME")]
    deployment: String,
    #[command(flatten)]
    exec: ExecOption,
}

impl Edit {
    pub fn run(self) -> Result<()> {
        // The directory is not locked while the editor is open, so it is read again afterwards.
        let (before, _) = self.open(Access::Read)?;
        let objects = before.objects()?;
        let mut file = tempfile::Builder::new().prefix("kweave-edit-").suffix(".yaml").tempfile()?;
        let mut writer = StreamWriter::new(&mut file, Format::YAML)?;
        objects.iter().try_for_each(|object| writer.append(object.document()))?;
        let mut file = file.into_temp_path();
        run_editor(&file)?;

        let outcome = self.save(&file, &objects);
        if outcome.is_err() {
            file.disable_cleanup(true);
            terminal::warning(format_args!("nothing was changed, and your text is in {}", file.display()));
        }
        outcome
    }

    fn open(&self, access: Access) -> Result<(Overrider, Option<Workspace>)> {
        let mut workspace = Workspace::open(".".as_ref(), access)?;
        workspace.require_one_fleet()?;
        workspace.wanted = Wanted::by(&[&self.deployment]);
        let state = forecast::approved_quietly(
            workspace.resources.clone(),
            &self.exec.run_options(),
            &mut workspace,
        )?;
        let id = choice::one_deployment(&self.deployment, &state)?;
        let base = objects_without_overrides(id, None, &state, self.exec, &mut workspace)?;
        workspace.end_progress();
        Ok((Overrider::new(id, base, &state.fleet), (access == Access::Write).then_some(workspace)))
    }

    fn save(&self, file: &std::path::Path, shown: &[Resource]) -> Result<()> {
        let wanted = read_objects(file)?;
        let (mut overrider, Some(mut workspace)) = self.open(Access::Write)? else { return Ok(()) };
        let is_same =
            overrider.objects()?.iter().map(Resource::digest).eq(shown.iter().map(Resource::digest));
        ensure!(is_same, "{} has changed while the editor was open", self.deployment);
        let changed = workspace.check(overrider.make(&wanted))?;
        if changed == 0 {
            return terminal::println("Nothing was changed.");
        }
        let directory = overrider.directory().to_owned();
        overrider.save(&mut workspace.resources);
        workspace.save()?;
        terminal::println(format_args!(
            "Saved your changes to {} in {directory}. Run `kweave review` to see them.",
            count(changed, "object")
        ))
    }
}

/// The objects that a deployment's overrides are applied to. `package` stands in for the fleet's own.
pub fn objects_without_overrides(
    id: &str,
    package: Option<&Package>,
    state: &FleetState,
    exec: ExecOption,
    workspace: &mut Workspace,
) -> Result<Vec<Resource>> {
    let Some((site, own)) =
        state.site_of(id).zip(state.deployment(id)).filter(|(_, own)| !own.state.is_removed)
    else {
        bail!("nothing places {id} any more, so it can have no override; detach it to keep it as it is");
    };
    let standing = judge::by_itself(own, &state.fleet)?;
    if !matches!(standing.phase, Phase::Scheduled | Phase::AwaitingApproval) {
        bail!("the objects of {id} are not known yet: {}", standing.reason(id));
    }
    let host = exec.run_options().host(&workspace.directory).below(state.fleet.root());
    let objects = schedule::without_overrides(
        package.unwrap_or(own),
        site,
        &state.fleet,
        &host,
        &mut Report::default(),
    );
    workspace.check(objects)
}

fn run_editor(file: &std::path::Path) -> Result<()> {
    let named = ["VISUAL", "EDITOR"]
        .into_iter()
        .filter_map(|name| std::env::var(name).ok())
        .find(|line| !line.trim().is_empty());
    let line = named.context("neither VISUAL nor EDITOR names an editor; set one of them")?;
    // The whole value may be a path with spaces in it.
    let words =
        if std::path::Path::new(&line).is_file() { Some(vec![line.clone()]) } else { shlex::split(&line) };
    let Some((program, arguments)) = words.as_deref().and_then(<[_]>::split_first) else {
        bail!("the editor {line:?} is not a command; close its quotes");
    };
    let status = Command::new(program)
        .args(arguments)
        .arg(file)
        .status()
        .with_context(|| format!("cannot run the editor {program:?}"))?;
    ensure!(status.success(), "the editor failed ({status}), so nothing was changed");
    Ok(())
}

fn read_objects(file: &std::path::Path) -> Result<Vec<Resource>> {
    let stream = Stream::parse(read_file(file)?)
        .map_err(|mut errors| errors.remove(0))
        .context("your text is not YAML")?;
    let mut report = Report::default();
    let (manifests, objects) = Manifests::take_apart(stream, None, &mut report);
    if let Some(error) = report.errors().next() {
        return Err(error.clone().into());
    }
    if let Some(other) = manifests.other_documents().into_iter().find(|document| !document.root().is_null()) {
        bail!("the document on line {} needs an apiVersion and a kind", other.root().line());
    }
    ensure!(!objects.is_empty(), "the file is empty; to remove a whole deployment, change its Placement");
    Ok(objects)
}
