//! Runs the pipelines of a tree of packages: subpackages first, each parent over their results, or
//! parents first if the root's Kptfile asks for that.

use std::collections::BTreeMap;

use nephio::Layout;
use sdk::{BuiltIn, Config, Finding, Host, Report, Resource, Result, path};

use super::{Pipeline, Program, Results, Runner, catalog};

/// The functions that run in this process.
#[derive(Clone, Copy)]
pub struct Functions<'a> {
    pub all: &'a [BuiltIn],
    /// What a fleet gets that no Kptfile gives a pipeline.
    pub for_fleets: &'a [BuiltIn],
    /// Where each function's results are kept, if anybody wants them.
    pub results: Option<&'a Results>,
}

const PARENTS_FIRST: &str = "kpt.dev/bfs-rendering";

/// A directory in which something runs.
struct Stage {
    /// `None` for [`Functions::for_fleets`].
    kptfile: Option<Resource>,
    /// Those of its subpackages that have run, and its own.
    from_below: Vec<Resource>,
    own: Vec<Resource>,
}

fn find_stages(resources: &[Resource]) -> Result<BTreeMap<String, Stage>> {
    let stage = |kptfile| Stage { kptfile, from_below: Vec::new(), own: Vec::new() };
    let kptfiles: Vec<_> =
        resources.iter().filter(|resource| path::file_name(resource.file()) == "Kptfile").collect();
    let mut stages = BTreeMap::new();
    for &kptfile in &kptfiles {
        if kptfile.identity().api_version != "kpt.dev/v1" || kptfile.identity().kind != "Kptfile" {
            return Err(kptfile.error(sdk::NO_KPTFILE));
        }
        if Pipeline::of(kptfile)?.functions().next().is_some() {
            stages.insert(path::directory(kptfile.file()).to_owned(), stage(Some(kptfile.clone())));
        }
    }
    let fleets = Layout::fleets_among(resources);
    for file in fleets.iter().map(|&fleet| resources[fleet].file()) {
        if !path::ancestors(file).any(|directory| stages.contains_key(directory)) {
            stages.insert(path::directory(file).to_owned(), stage(None));
        }
    }
    if kptfiles.is_empty() && fleets.is_empty() {
        return Err(Finding::error(
            "there is no Kptfile and no Fleet here; name the directory that has one, start a fleet with `kweave init`, or run one function with `kweave eval NAME`",
        ));
    }
    Ok(stages)
}

/// It has failed if the report has errors afterwards.
pub fn render(
    resources: &mut Vec<Resource>,
    functions: Functions,
    host: &Host,
    report: &mut Report,
) -> Result<()> {
    let stages = find_stages(resources)?;
    let host = &catalog::rendering_at_root(host);
    let runner = Runner { built_ins: functions.all, host, results: None };
    let mut can_run = true;
    for kptfile in stages.values().filter_map(|stage| stage.kptfile.as_ref()) {
        can_run &= runner.can_run(kptfile, &Pipeline::of(kptfile)?, report)?;
    }
    if !can_run {
        return Ok(());
    }
    let root = resources.iter().find(|resource| resource.file() == "Kptfile");
    if root.map(|kptfile| kptfile.annotation(PARENTS_FIRST)).transpose()? == Some(Some("true")) {
        render_parents_first(stages, resources, functions, host, report)?;
    } else {
        render_subpackages_first(stages, resources, functions, host, report)?;
    }
    report.drop_repeats();
    Ok(())
}

fn render_subpackages_first(
    mut stages: BTreeMap<String, Stage>,
    resources: &mut Vec<Resource>,
    functions: Functions,
    host: &Host,
    report: &mut Report,
) -> Result<()> {
    let nearest = |file: &str, stages: &BTreeMap<String, Stage>| {
        path::ancestors(file).find(|directory| stages.contains_key(*directory)).map(str::len)
    };
    if let (1, Some(root)) = (stages.len(), stages.get_mut("")) {
        root.own = std::mem::take(resources);
    }
    for resource in std::mem::take(resources) {
        let file = resource.file();
        match nearest(file, &stages).and_then(|length| stages.get_mut(&file[..length])) {
            Some(stage) => stage.own.push(resource),
            None => resources.push(resource),
        }
    }
    // A directory sorts before everything below it.
    while let Some((directory, stage)) = stages.pop_last() {
        let rendered = stage.run(&directory, functions, host, report)?;
        if report.has_errors() {
            break;
        }
        match nearest(&directory, &stages).and_then(|length| stages.get_mut(&directory[..length])) {
            Some(parent) => drop(parent.from_below.splice(..0, rendered)),
            None if resources.is_empty() => *resources = rendered,
            None => resources.extend(rendered),
        }
    }
    Ok(())
}

/// Each stage hands what it has rendered to the outermost stages below it.
fn render_parents_first(
    mut stages: BTreeMap<String, Stage>,
    resources: &mut Vec<Resource>,
    functions: Functions,
    host: &Host,
    report: &mut Report,
) -> Result<()> {
    let mut rendered = std::mem::take(resources);
    while !report.has_errors() {
        for resource in rendered {
            let outermost =
                path::ancestors(resource.file()).filter(|above| stages.contains_key(*above)).last();
            match outermost.and_then(|directory| stages.get_mut(directory)) {
                Some(stage) => stage.own.push(resource),
                None => resources.push(resource),
            }
        }
        let Some((directory, stage)) = stages.pop_first() else { break };
        rendered = stage.run(&directory, functions, host, report)?;
    }
    Ok(())
}

impl Stage {
    fn run(
        self,
        directory: &str,
        functions: Functions,
        host: &Host,
        report: &mut Report,
    ) -> Result<Vec<Resource>> {
        let Self { kptfile, from_below: mut resources, own } = self;
        resources.extend(own);
        let host = host.below(directory);
        super::within(directory, &mut resources, report, |resources, report| {
            if let Some(kptfile) = kptfile {
                let runner = Runner { built_ins: functions.all, host: &host, results: functions.results };
                return runner.run(&kptfile.with_path("Kptfile"), resources, report);
            }
            for function in functions.for_fleets {
                let name = format!("kweave-{}", function.name());
                Results::record(functions.results, Program::Exec(&name), report, |report| {
                    function.call(&Config::default(), resources, &host, report);
                    Ok(())
                })?;
                if report.has_errors() {
                    break;
                }
            }
            Ok(())
        })?;
        Ok(resources)
    }
}
