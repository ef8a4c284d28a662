//! `remove-local-config-resources`.

use foldhash::HashSet;
use sdk::annotations::LOCAL_CONFIG;
use sdk::{Finding, Report, Resource, Severity, path};

use crate::Pipeline;

/// A Kptfile that has a pipeline stays, and so do the configs that it names: the next render needs them.
pub fn remove(resources: &mut Vec<Resource>, report: &mut Report) {
    let mut needed = HashSet::default();
    for kptfile in resources.iter().filter(|resource| resource.identity().is_kptfile()) {
        let Ok(pipeline) = Pipeline::of(kptfile) else { continue };
        for function in pipeline.functions() {
            let config = function.config_path().map(|file| path::join(path::directory(kptfile.file()), file));
            needed.extend(config.as_deref().map(path::clean).into_iter().chain([kptfile.file().into()]));
        }
    }
    let is_generated = nephio::Layout::of(resources).generated(resources);
    let mut is_generated = is_generated.into_iter();
    resources.retain(|resource| {
        let is_local =
            matches!(resource.annotation(LOCAL_CONFIG), Ok(Some(text)) if text.eq_ignore_ascii_case("true"));
        let stays = is_generated.next() == Some(true) || !is_local || needed.contains(resource.file());
        if !stays {
            report.add(Finding::new(Severity::Info, "it is local, and so is removed").on(resource));
        }
        stays
    });
}
