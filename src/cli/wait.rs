//! `kweave wait`.

use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Args;
use cluster::{Outcome, Verdict};
use sdk::{Finding, Manifests, Report, Resource};
use yaml::Stream;

use super::listing::one_line;
use super::live::seconds;
use super::terminal;

const STANDARD_INPUT: &str = "-";

#[derive(Args)]
pub struct Wait {
    /// Files or directories of the objects that were applied, or - for standard input
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Wait for every object that has this run ID
    #[arg(long, value_name = "ID", value_parser = run_id)]
    run_id: Option<String>,
    /// The label that holds run IDs
    #[arg(long, value_name = "KEY", default_value = cluster::DEFAULT_RUN_ID_LABEL, value_parser = label_key)]
    run_id_label: String,
    /// The kubeconfig's context [default: the current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// Where to look for the run ID; the first is also the namespace of objects that name none
    #[arg(short = 'n', long = "namespace", value_name = "NAME", value_delimiter = ',', value_parser = namespace)]
    namespaces: Vec<String>,
    /// How long to wait; 0 looks once
    #[arg(long, value_name = "SECONDS", default_value = "600", value_parser = seconds)]
    timeout: Duration,
}

fn run_id(text: &str) -> Result<String, &'static str> {
    let is_valid = !text.is_empty() && sdk::names::is_label_value(text);
    is_valid.then(|| text.into()).ok_or("no label can have this value")
}

fn label_key(text: &str) -> Result<String, &'static str> {
    sdk::names::is_key(text).then(|| text.into()).ok_or("no label can have this key")
}

fn namespace(text: &str) -> Result<String, &'static str> {
    sdk::names::is_dns_label(text).then(|| text.into()).ok_or("no namespace can have this name")
}

impl Wait {
    pub fn run(mut self) -> Result<()> {
        if self.paths.is_empty() && self.run_id.is_none() {
            ensure!(
                !std::io::stdin().is_terminal(),
                "name the files that were applied, or a run with --run-id"
            );
            self.paths.push(STANDARD_INPUT.into());
        }
        let objects = self.objects()?;
        let wait = cluster::Wait {
            objects: &objects,
            run_id: self.run_id.as_deref(),
            run_id_label: &self.run_id_label,
            context: self.context.as_deref(),
            namespaces: &self.namespaces,
            timeout: self.timeout,
        };
        let progress = terminal::progress_in("objects");
        let on_round = |count: usize, open: &[Verdict]| {
            progress.set_length(count as u64);
            progress.set_position((count - open.len()) as u64);
            progress.set_message(
                open.first()
                    .map_or("waiting".into(), |first| format!("waiting for {}", one_line(&first.object))),
            );
        };
        let outcome = cluster::wait(&wait, &on_round);
        progress.finish_and_clear();
        self.print(outcome.map_err(|reason| anyhow!(one_line(&reason)))?)
    }

    /// What a cluster gets of the files.
    fn objects(&self) -> Result<Vec<Resource>> {
        let (mut objects, mut report) = (Vec::new(), Report::default());
        for path in &self.paths {
            for file in files_at(path)? {
                objects.extend(read(&file, &mut report)?);
            }
        }
        objects.retain(|object| {
            let identity = object.identity();
            !(object.is_local() || identity.is_kptfile() || identity.is_kustomization())
        });
        for object in objects.iter().filter(|object| object.name().is_empty()) {
            report.add(object.error("it has no name, so it cannot be looked up; wait with --run-id alone"));
        }
        terminal::flush(&mut report, &indicatif::ProgressBar::hidden())?;
        let names = Vec::from_iter(self.paths.iter().map(|path| name_of(path)));
        ensure!(
            names.is_empty() || !objects.is_empty(),
            "there is no object to wait for in {}",
            names.join(", ")
        );
        let mut seen = foldhash::HashSet::default();
        objects.retain(|object| seen.insert(object.identity().clone()));
        Ok(objects)
    }

    fn print(&self, outcome: Outcome) -> Result<()> {
        let Outcome { object_count, problems, is_late, logs, warnings } = outcome;
        warnings.iter().for_each(|warning| terminal::warning(one_line(warning)));
        let all = terminal::count(object_count, "object");
        if problems.is_empty() {
            return terminal::println(format_args!(
                "{all} {} healthy.",
                if object_count == 1 { "is" } else { "are" }
            ));
        }
        for Verdict { object, reason, .. } in &problems {
            terminal::error(one_line(&format!("{object}: {reason}")));
        }
        for (title, lines) in logs {
            anstream::eprintln!("{}:", one_line(&title));
            lines
                .lines()
                .for_each(|line| anstream::eprintln!("    {}", one_line(&line.replace('\t', "    "))));
        }
        if is_late {
            bail!("not healthy after {} s: {} of {all}", self.timeout.as_secs_f64(), problems.len());
        }
        Err(terminal::Reported.into())
    }
}

fn name_of(path: &Path) -> String {
    if path == STANDARD_INPUT { "standard input".into() } else { path.display().to_string() }
}

fn files_at(path: &Path) -> Result<Vec<PathBuf>> {
    if path == STANDARD_INPUT || !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let walked = directory::walk(path, |_| true, |file, _| file)?;
    // kubectl follows a link, so its objects may well have been applied.
    Ok(walked
        .files
        .iter()
        .chain(&walked.links)
        .map(|file| path.join(file))
        .filter(|file| file.is_file())
        .collect())
}

fn read(file: &Path, report: &mut Report) -> Result<Vec<Resource>> {
    let name = name_of(file);
    let bytes = if file == STANDARD_INPUT {
        let (most, mut bytes) = (yaml::limits::INPUT_BYTES.get() as u64 + 1, Vec::new());
        std::io::stdin().take(most).read_to_end(&mut bytes).map(|_| bytes)
    } else {
        sdk::read_file(file)
    };
    let mut own = Report::default();
    let objects = match Stream::parse(bytes.with_context(|| format!("cannot read {name}"))?) {
        Ok(stream) => Manifests::take_apart(stream, Some(&name.as_str().into()), &mut own).1,
        Err(errors) => {
            own.findings.extend(errors.into_iter().map(Finding::from));
            Vec::new()
        }
    };
    report.findings.extend(own.findings.into_iter().map(|finding| finding.in_file(&name)));
    Ok(objects)
}
