//! Decides what runs for one function, and runs it.

use nephio::Input;
use sdk::{Arguments, BuiltIn, Config, Exec, Finding, Report, Resource, Result, Severity, path};

use crate::catalog::StandIn;
use crate::image_name::ImageName;
use crate::{Entry, Function, Program, Results, Runner, external};

/// What runs for a function.
enum Runnable<'r> {
    /// One of kweave's own, with its arguments.
    BuiltIn(&'r BuiltIn, Vec<String>),
    StandIn(StandIn, ImageName),
    Container(ImageName),
    Program(&'r str),
}

impl Runner<'_> {
    /// kweave's own function that `program` names, at any path or in any registry, and its arguments.
    pub fn built_in(&self, program: Program) -> Option<(&BuiltIn, Vec<String>)> {
        let mut words = match program {
            Program::Exec(line) => shlex::split(line).filter(|words| !words.is_empty())?,
            Program::Image(image) => vec![image.split('@').next()?.into()],
        };
        let first = words.remove(0);
        let name =
            path::file_name(&first).split(':').next()?.trim_end_matches(".exe").strip_prefix("kweave-")?;
        Some((self.built_ins.iter().find(|function| function.name() == name)?, words))
    }

    fn runnable<'r>(&'r self, function: &'r Function) -> Result<Runnable<'r>> {
        let program = function.program()?;
        if let Some((built_in, words)) = self.built_in(program) {
            return Ok(Runnable::BuiltIn(built_in, words));
        }
        let Program::Image(image) = program else { return Ok(Runnable::Program(program.text())) };
        let image = ImageName::resolve(image, function.tag())?;
        let wants_container = self.host.override_of("containers") == Some(true) && !image.is_built_into_kpt();
        Ok(match StandIn::find(&image) {
            Some(stand_in) if !wants_container => Runnable::StandIn(stand_in, image),
            _ => Runnable::Container(image),
        })
    }

    /// An error if the function cannot run here at all, whatever it would be given.
    pub(crate) fn check_can_run(&self, function: &Function) -> Result<()> {
        match self.runnable(function)? {
            Runnable::BuiltIn(..) => Ok(()),
            Runnable::StandIn(stand_in, image) => {
                stand_in.check_installed(self.host).map_err(|error| error.during(&image))
            }
            Runnable::Container(image) => {
                let allowed = self.host.check_exec(&image.to_string());
                allowed.and_then(|()| external::check_engine()).map_err(|error| error.during(&image))
            }
            Runnable::Program(line) => self.host.check_exec(line).map_err(|error| error.during(line)),
        }
    }

    /// Runs a function that the user has named on the command line. That is leave enough to run it, and
    /// a program starts in the working directory.
    pub fn eval(
        &self,
        function: &Function,
        config: Resource,
        resources: &mut Vec<Resource>,
        report: &mut Report,
    ) -> Result<()> {
        let mut host = self.host.clone();
        if matches!(self.runnable(function)?, Runnable::Container(_) | Runnable::Program(_)) {
            (host.exec, host.directory) = (Exec::Allowed, Default::default());
        }
        let runner = Runner { host: &host, ..*self };
        runner.check_can_run(function)?;
        function.on_selected(resources, |taken| runner.call(function, None, Some(config), taken, report))
    }

    /// `entry` is the function's place in a pipeline, if it has one.
    pub(crate) fn call(
        &self,
        function: &Function,
        entry: Option<&Entry>,
        config: Option<Resource>,
        resources: &mut Vec<Resource>,
        report: &mut Report,
    ) -> Result<()> {
        match self.runnable(function)? {
            Runnable::BuiltIn(built_in, words) => {
                Results::record(self.results, function.program()?, report, |report| {
                    self.call_built_in(built_in, words, config, resources, report)
                })
            }
            Runnable::StandIn(stand_in, image) => {
                if !image.is_built_into_kpt() {
                    let note = format!("kweave stood in for {image}; --containers runs the image itself");
                    report.add(Finding::new(Severity::Info, note));
                }
                Results::record(self.results, Program::Image(&image.to_string()), report, |report| {
                    self.stand_in((&stand_in, &image), entry, config, resources, report)
                })
            }
            Runnable::Container(image) => {
                self.call_program(Program::Image(&image.to_string()), entry, config, resources, report)
            }
            Runnable::Program(line) => {
                self.call_program(Program::Exec(line), entry, config, resources, report)
            }
        }
    }

    fn call_built_in(
        &self,
        function: &BuiltIn,
        words: Vec<String>,
        config: Option<Resource>,
        resources: &mut Vec<Resource>,
        report: &mut Report,
    ) -> Result<()> {
        let arguments = Arguments::parse(function, words)
            .map_err(|error| error.to_string().lines().next().unwrap_or_default().replace("error: ", ""))?;
        let config = arguments.into_config(|| Config::of(config), |file| self.host.read(file))?;
        let mut own = report.branch();
        function.call(&config, resources, self.host, &mut own);
        own.findings
            .into_iter()
            .for_each(|finding| report.add(finding.or_during(format!("kweave-{}", function.name()))));
        Ok(())
    }

    fn stand_in(
        &self,
        (stand_in, image): (&StandIn, &ImageName),
        entry: Option<&Entry>,
        config: Option<Resource>,
        resources: &mut Vec<Resource>,
        report: &mut Report,
    ) -> Result<()> {
        let mut own = report.branch();
        let outcome =
            stand_in.run(config.as_ref(), entry.map(|entry| entry.kptfile), resources, self.host, &mut own);
        // A `configMap` is in no file of its own, so a finding about it belongs to the Kptfile's entry.
        let named = |finding: Finding| match finding.file() {
            Some(_) => finding,
            None => Finding::new(finding.severity(), finding.to_string()).during(image),
        };
        for finding in own.findings.into_iter().map(named) {
            report.add(match entry {
                Some(entry) => entry.place(finding),
                None => finding,
            });
        }
        outcome.map_err(named)
    }

    fn call_program(
        &self,
        program: Program,
        entry: Option<&Entry>,
        config: Option<Resource>,
        resources: &mut Vec<Resource>,
        report: &mut Report,
    ) -> Result<()> {
        Results::record(self.results, program, report, |report| {
            let blame = |error: Finding| error.during(program.text());
            let response =
                program.call(resources, config.as_ref().map(Resource::document), Input::Yaml, self.host);
            let response =
                response.and_then(|response| response.passed(program.text(), report)).map_err(blame)?;
            if !entry.is_some_and(Entry::is_validator) {
                *resources = response.into_package(resources).map_err(blame)?;
            }
            Ok(())
        })
    }
}
