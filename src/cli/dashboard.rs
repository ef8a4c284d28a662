//! `kweave dashboard`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use git::Git;
use sdk::Finding;

use super::review::offers::Offers;
use super::review::outlook::ForecastOptions;
use super::{terminal, whole_file};
use branch::history::{self, LogEntry, Query};
use branch::{Branch, Stored};
use dashboard::{Commit, Event, Source};
use fleet::FleetState;
use index::Checkout;
use operate::review::Detail;

/// How far a site's history goes back, in commits of the shipped branch.
const MOST_SHIPS: usize = 20;
/// To name the images that changed means to read the objects of each change, which is slow in a larger fleet.
const MOST_DEPLOYMENTS_WITH_IMAGES: usize = 500;

#[derive(Args)]
pub struct Dashboard {
    /// Where to write the page [default: .kweave/dashboard.html]
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Open the page in a browser
    #[arg(long)]
    open: bool,
    #[command(flatten)]
    forecast: ForecastOptions,
}

impl Dashboard {
    pub fn run(self) -> Result<()> {
        if let Some(output) = &self.output {
            refuse_other_files(output)?;
        }
        let page = self.page()?;
        let file = match self.output {
            Some(output) => output,
            None => Checkout::open("".as_ref())?.dashboard(),
        };
        whole_file::replace(&file, &page).with_context(|| format!("cannot write {}", file.display()))?;
        terminal::println(format_args!("Wrote {}", file.display()))?;
        if self.open {
            opener::open_browser(std::path::absolute(&file)?).context("cannot open a browser")?;
        }
        Ok(())
    }

    /// States are those of the files as they are, and changes those of a render that is not written.
    fn page(&self) -> Result<String> {
        let mut workspace = self.forecast.open(".".as_ref())?;
        let mut outlook = self.forecast.outlook(&mut workspace)?;
        let review = outlook.forecast(&mut workspace)?.review(|_| true, Detail::default());
        let mut review = workspace.check(review)?;
        let offers = Offers::for_all(&outlook);
        offers.add_to(&mut review);
        let write_command = offers.write();
        workspace.inspect(&mut outlook.present)?;

        let commit = head(workspace.directory.root()).unwrap_or_else(|error| {
            workspace.report.add(Finding::warning(format!("the page names no commit, because {error}")));
            None
        });
        let history = history(&outlook.present, workspace.directory.root())?;
        let live = super::live::kept::for_dashboard(workspace.directory.root(), &outlook.present);
        let live = workspace.check(live)?;
        let source = Source { commit, since: self.forecast.since.clone(), write_command, history, live };
        let data = dashboard::gather(
            &outlook.present,
            &outlook.approved,
            &workspace.resources,
            &review,
            source,
            &mut workspace.report,
        );
        let page = dashboard::html(&workspace.check(data)?)?;
        workspace.end_progress();
        // The process ends soon, and freeing a large fleet piece by piece takes a noticeable time.
        std::mem::forget((workspace, outlook));
        Ok(page)
    }
}

/// Empty without a shipped branch.
fn history(state: &FleetState, directory: &Path) -> Result<Vec<(String, Event)>> {
    let Some(ship) = &state.fleet.settings.ship else { return Ok(Vec::new()) };
    let branch = Branch::open(directory, state.fleet.root(), ship)?;
    let has_images = state.deployments().count() <= MOST_DEPLOYMENTS_WITH_IMAGES;
    let query = Query { most_commits: Some(MOST_SHIPS), has_images, ..Query::default() };
    let of_site = |entry: LogEntry| {
        let event = Event {
            name: sdk::path::file_name(&entry.deployment).into(),
            time: entry.time,
            change: entry.change.name(),
            source: entry.source.map(|commit| history::short(&commit).into()),
            template: entry.template,
            images: entry.images.iter().map(ToString::to_string).collect(),
            approved_by: entry.approved_by,
            reason: entry.reason,
        };
        (fleet::site_of(&entry.deployment).into(), event)
    };
    Ok(history::log(&Stored::without_index(&branch, branch.tip()?)?, query)?
        .into_iter()
        .map(of_site)
        .collect())
}

/// `None` outside a repository, and before its first commit.
fn head(directory: &Path) -> Result<Option<Commit>, git::Error> {
    let git = Git::at(directory);
    if !git.is_repository()? || git.resolve("HEAD")?.is_none() {
        return Ok(None);
    }
    let lines =
        git.lines(&["log", "-1", "--no-show-signature", "--encoding=UTF-8", "--format=%h%n%cs%n%s"])?;
    Ok(lines.try_into().ok().map(|[id, date, subject]: [String; 3]| Commit { id, date, subject }))
}

/// A slip in `--output` must not cost a manifest, a link or a device.
fn refuse_other_files(output: &Path) -> Result<()> {
    let (shown, name) = (output.display(), output.file_name().unwrap_or_default().to_string_lossy());
    ensure!(
        !sdk::path::is_resource_file(&name),
        "{shown} is a name for resources; choose one that ends in .html"
    );
    if let Ok(found) = output.symlink_metadata() {
        ensure!(found.is_file(), "{shown} is a directory, a link or a special file; name a regular file");
    }
    Ok(())
}
