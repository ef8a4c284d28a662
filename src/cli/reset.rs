//! `kweave reset`.

use anyhow::{Result, ensure};
use clap::Args;
use directory::Access;
use fleet::{FleetState, Package, follow};
use operate::overriding::Overrider;

use super::choice::{self, Pattern};
use super::edit::objects_without_overrides;
use super::forecast;
use super::run_options::ExecOption;
use super::terminal::{self, count};
use super::workspace::{Reading, Workspace};

#[derive(Args)]
pub struct Reset {
    /// Deployment IDs, or globs such as 'eu/*'
    #[arg(value_name = "ID", required = true)]
    patterns: Vec<String>,
    /// Turn the hand edits into overrides, instead of giving them up
    #[arg(long)]
    keep: bool,
    #[command(flatten)]
    exec: ExecOption,
}

impl Reset {
    pub fn run(self) -> Result<()> {
        let patterns: Vec<_> = self.patterns.iter().map(|text| Pattern::new(text)).collect();
        let is_reset = |id: &str| !self.keep && patterns.iter().any(|pattern| pattern.matches(id));
        let reading = Reading { is_reset: &is_reset, ..Reading::WHOLE };
        let mut workspace = Workspace::open_for(".".as_ref(), Access::Write, reading)?;
        let state = workspace.written_fleet()?;
        ensure!(
            state.fleet.settings.ship.is_none(),
            "with a shipped branch, no deployment has hand edits; to give up a change, delete its file in overrides/"
        );
        let chosen = choice::deployments(choice::all_deployments(&state), &self.patterns, None, &state)?;
        // A glob passes over what no Placement governs; an ID is told why it cannot be reset.
        let is_meant = |package: &&Package| {
            package.state.is_placed()
                || self.patterns.iter().any(|pattern| choice::as_id(pattern) == package.id)
        };
        let packages: Vec<_> =
            chosen.into_iter().filter_map(|id| state.deployment(id)).filter(is_meant).collect();
        reset(&packages, &mut workspace)?;
        let (deployments, mut kept) = (count(packages.len(), "deployment"), 0);
        if self.keep {
            let fresh = forecast::approved_quietly(
                workspace.resources.clone(),
                &self.exec.run_options(),
                &mut workspace,
            )?;
            for edited in packages.iter().filter(|package| !package.is_as_generated()) {
                kept += keep_edits(edited, &fresh, self.exec, false, &mut workspace)?;
            }
        }
        workspace.save()?;
        let fate = match (self.keep, kept) {
            (false, _) => "without their hand edits".into(),
            (true, 0) => "and no hand edit needed an override".into(),
            (true, kept) => format!("and overrides/ now has the edits of {}", count(kept, "object")),
        };
        terminal::println(format_args!(
            "Reset {deployments}. The next `kweave render` generates them anew, {fate}."
        ))
    }
}

/// Resets these deployments among the workspace's resources.
pub fn reset(packages: &[&Package], workspace: &mut Workspace) -> Result<()> {
    let mut packages: Vec<_> = packages.iter().copied().cloned().collect();
    for package in &mut packages {
        follow::reset(package)?;
        store::annotations::write(package, &mut workspace.report)?;
    }
    store::put_packages(&packages, &mut workspace.resources);
    Ok(())
}

/// Puts overrides among the workspace's resources that give the `fresh` fleet this deployment's hand
/// edits or, if it `keeps_all`, every difference. Says how many objects needed one.
pub fn keep_edits(
    edited: &Package,
    fresh: &FleetState,
    exec: ExecOption,
    keeps_all: bool,
    workspace: &mut Workspace,
) -> Result<usize> {
    let id = &edited.id;
    ensure!(
        !edited.state.has_conflict,
        "{id} has conflict markers; resolve them, or reset it without --keep"
    );
    let base = objects_without_overrides(id, None, fresh, exec, workspace)?;
    let wanted = match fresh.deployment(id) {
        Some(package) if !keeps_all => workspace.check(operate::with_hand_edits(package, edited))?,
        _ => edited.clone(),
    };
    let wanted = objects_without_overrides(id, Some(&wanted), fresh, exec, workspace)?;
    let mut overrider = Overrider::new(id, base, &fresh.fleet);
    let changed = overrider.applied_to(wanted).and_then(|wanted| overrider.make(&wanted));
    let changed = workspace.check(changed)?;
    overrider.save(&mut workspace.resources);
    Ok(changed)
}
