//! A pipeline's config can choose the Helm mode in the Fleet's place. The commands that make objects
//! without running that pipeline must follow it.

use fleet::Fleet;
use pipeline::Runner;
use sdk::{Configure, Host, Report, Resource, Result, path};

use crate::fleet_functions::Schedule;

pub fn follow_pipeline(fleet: &mut Fleet, resources: &[Resource], host: &Host) -> Result<()> {
    let directories: Vec<_> = path::ancestors(fleet.resource.file()).chain([""]).collect();
    let is_around = |resource: &&Resource| {
        path::file_name(resource.file()) == "Kptfile"
            && directories.contains(&path::directory(resource.file()))
    };
    for kptfile in resources.iter().filter(is_around) {
        let (directory, unseen) = (path::directory(kptfile.file()), &mut Report::default());
        let runner =
            Runner { built_ins: crate::registry::FUNCTIONS, host: &host.below(directory), results: None };
        let configs = pipeline::within(directory, &mut resources.to_vec(), unseen, |inside, _| {
            runner.configs_of(sdk::BuiltIn::of::<Schedule>().name(), kptfile, inside)
        })?;
        for config in configs {
            fleet.settings.helm = Schedule::configure(&config, unseen)?.0.helm.unwrap_or(fleet.settings.helm);
        }
    }
    Ok(())
}
