//! `kweave-replacements`: copies a value from one field to others.

mod config;
pub mod dialect;
mod index;
mod parts;
mod path;
mod pattern;
mod rehearsal;
mod select;
mod source;
mod target;

use sdk::{
    API_VERSION, About, CATALOG_GROUP, Config, Configure, Finding, Function, GROUP, Report, Resource,
    Resources, Result, about,
};
use yaml::Step;

use self::config::{Replacement, ReplacementsSpec, Target};
use self::dialect::Dialect;
use self::index::Index;
use self::rehearsal::{Rehearsal, Turn};
use self::source::{Found, Source};

const KIND: &str = "Replacements";
const CATALOG_KIND: &str = "ApplyReplacements";

pub struct Replacements {
    replacements: Vec<Replacement>,
    dialect: &'static Dialect,
    is_strict: bool,
}

impl Configure for Replacements {
    fn configure(config: &Config, report: &mut Report) -> Result<Self> {
        let mut spec: ReplacementsSpec = config.spec::<Self, _>()?;
        let mut pairs = config.pairs();
        pairs.flag("strict", &mut spec.strict)?;
        pairs.finish()?;
        let dialect = &dialect::KWEAVE;
        let mut configs = config.foreign(GROUP, KIND).chain(config.foreign(CATALOG_GROUP, CATALOG_KIND));
        let function = match (configs.next(), configs.next()) {
            (_, Some(second)) => {
                return Err(second.error("a function takes one config; call it again for this one"));
            }
            (Some(own), _) if own.is(GROUP, KIND) => {
                let path = [Step::Key("spec"), Step::Key("replacements")];
                let replacements = config::compile(spec.replacements, own, &path, dialect)?;
                Self { replacements, dialect, is_strict: false }
            }
            (Some(catalogs), _) => Self::of_catalog(catalogs, dialect, report)?,
            (None, _) => {
                return Err(Finding::error(format!(
                    "there are no replacements; give a config of the kind {CATALOG_KIND} or {KIND}"
                )));
            }
        };
        Ok(Self { is_strict: spec.strict, ..function })
    }

    fn schema() -> serde_json::Value {
        sdk::schema_of::<Self, ReplacementsSpec>()
    }
}

impl Function for Replacements {
    const ABOUT: About = about!(API_VERSION, KIND)
        .manual(include_str!("../README.md"))
        .other_configs(&[(CATALOG_GROUP, CATALOG_KIND)]);

    fn is_strict(&self) -> bool {
        self.is_strict
    }

    fn run(&self, resources: &mut Resources, report: &mut Report) -> Result<()> {
        self.apply(resources.unspared(), report);
        Ok(())
    }
}

impl Replacements {
    /// From an `ApplyReplacements`.
    pub fn of_catalog(config: &Resource, dialect: &'static Dialect, report: &mut Report) -> Result<Self> {
        let specs = config::read_catalogs(config, dialect, report)?;
        let replacements = config::compile(specs, config, &[Step::Key("replacements")], dialect)?;
        Ok(Self { replacements, dialect, is_strict: false })
    }

    /// It has failed if the report has errors afterwards.
    pub fn apply(&self, resources: Vec<&mut Resource>, report: &mut Report) {
        let rehearsal = Rehearsal::new();
        let targets = || self.replacements.iter().flat_map(|replacement| &replacement.targets);
        // Only a part of a field needs to know what else is written to it.
        if targets().count() > 1 && targets().any(|target| !target.options.delimiter.is_empty()) {
            let mut copies: Vec<_> = resources.iter().map(|resource| (**resource).clone()).collect();
            self.run_once(copies.iter_mut().collect(), &rehearsal, &mut Report::default());
        }
        self.run_once(resources, &rehearsal.ended(), report);
    }

    fn run_once(&self, mut resources: Vec<&mut Resource>, rehearsal: &Rehearsal, report: &mut Report) {
        let mut index = Index::of(&resources);
        let (mut copied, mut numbers) = (Vec::new(), 0..);
        for replacement in &self.replacements {
            let found = replacement.source.value(&resources, &index, self.dialect);
            let Some(value) = report.check(found) else { continue };
            let secrets = replacement.source.secrets_in(&value, &resources, &index);
            for (target, number) in replacement.targets.iter().zip(&mut numbers) {
                let copying = Copying { value: &value, secrets: &secrets, target, number, rehearsal };
                self.copy(copying, &mut resources, &mut index, report);
            }
            copied.push((&replacement.source, value));
        }
        if !self.dialect.warns || report.has_errors() {
            return;
        }
        for (source, value) in copied {
            if let Source::Field { entry, .. } = source
                && source.value(&resources, &index, self.dialect).ok() != Some(value)
            {
                report.add(entry.warning(
                    "it changes after it is read, so a second run will differ; set it in an earlier replacement",
                ));
            }
        }
    }

    fn copy(
        &self,
        Copying { value, secrets, target, number, rehearsal }: Copying,
        resources: &mut [&mut Resource],
        index: &mut Index,
        report: &mut Report,
    ) {
        let mut places = index.candidates(&target.select);
        places.retain(|&place| target.select.matches(resources[place]));
        // A target that renames what it selects finds nothing at the next run, and rightly.
        if places.is_empty() && self.dialect.warns && !target.may_change_keys() {
            report.add(target.entry.warning("it selects no resource"));
        }
        let outcomes = report.map(&places, |&place, report| {
            let resource = &*resources[place];
            if target.reject.iter().any(|reject| reject.rejects(resource, self.dialect)) {
                return Ok(None);
            }
            let turn = Turn { target: number, resource: place };
            let written = target.write(value, resource, self.dialect, (rehearsal, turn), report);
            let written = written.map_err(|error| error.hiding(secrets))?;
            written.map(|edited| with_secrets_marked(edited, secrets)).transpose()
        });
        for (place, outcome) in places.into_iter().zip(outcomes) {
            if let Some(edited) = outcome.flatten() {
                *resources[place] = edited;
                if target.may_change_keys() {
                    index.add(place, resources[place]);
                }
            }
        }
    }
}

/// A value on its way to one target.
struct Copying<'c> {
    value: &'c Found,
    /// The secrets among the value.
    secrets: &'c [String],
    target: &'c Target,
    /// The target's number among those of all replacements.
    number: usize,
    rehearsal: &'c Rehearsal,
}

/// A secret stays one in the place that it is copied to.
fn with_secrets_marked(edited: Resource, secrets: &[String]) -> Result<Resource> {
    if secrets.is_empty() || sdk::secrets::is_secret_object(edited.root()) {
        return Ok(edited);
    }
    sdk::secrets::mark(&edited, &|node| {
        node.text().is_some_and(|text| secrets.iter().any(|secret| text.contains(secret)))
    })
}

/// A resource and its file, for a message that is placed at the config.
fn describe(resource: &Resource) -> String {
    match resource.path() {
        Some(file) => format!("{} in {file}", resource.identity()),
        None => resource.identity().to_string(),
    }
}
