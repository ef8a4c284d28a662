//! `kweave-images`: rewrites and checks image references. `kweave images` uses the same search,
//! rules and policy on a repository's files.

mod config;
mod discovered;
pub mod discovery;
mod image;
mod image_rule;
mod mirror;
mod mirrors;
mod patterns;
mod policy;
mod promotion;
mod reference;
mod rules;
mod selected;

use sdk::select::{Selection, skaffold};
use sdk::{API_VERSION, About, Config, Configure, Finding, Function, Report, Resources, Result, about};
use yaml::Step;

pub use self::config::{ImagesSpec, RegistryMove};
use self::discovered::Discovered;
use self::discovery::Searcher;
pub use self::image::{Image, Rewrite, Tag};
pub use self::image_rule::ImageRule;
pub use self::mirror::{Layout, Mirror};
pub use self::patterns::{Exceptions, Sparing, matching_paths};
pub use self::policy::Policy;
pub use self::promotion::{Contrast, Promotion, contrasts};
pub use self::reference::{Reference, is_digest};
pub use self::rules::Rules;
use self::selected::Selected;

pub struct Images {
    rules: Rules,
    policy: Policy,
    reach: Reach,
    is_strict: bool,
}

enum Reach {
    Selected(Box<Selection>),
    Discovered(Box<Searcher>),
}

impl Configure for Images {
    fn configure(config: &Config, report: &mut Report) -> Result<Self> {
        let spec = ImagesSpec::read(config, report)?;
        let rules = Rules::checked(spec.images, &spec.registries, spec.keep_digests, config)?;
        let policy = spec
            .policy
            .checked()
            .map_err(|message| config.error_at::<Self>(&[Step::Key("policy")], message))?;
        let reach = if spec.discover {
            Reach::Discovered(Box::new(Searcher::new(spec.resource_selector)))
        } else {
            Reach::Selected(Box::new(spec.resource_selector.select(&selected::FIELDS, None)))
        };
        Ok(Self { rules, policy, reach, is_strict: spec.strict })
    }

    fn schema() -> serde_json::Value {
        sdk::schema_of::<Self, ImagesSpec>()
    }
}

impl Function for Images {
    const ABOUT: About = about!(API_VERSION, "Images")
        .manual(include_str!("../README.md"))
        .flags(&[config::BUILDS, skaffold::PROFILE])
        .other_configs(config::FOREIGN);

    fn is_strict(&self) -> bool {
        self.is_strict
    }

    fn run(&self, resources: &mut Resources, report: &mut Report) -> Result<()> {
        let (rules, policy) = (&self.rules, &self.policy);
        match &self.reach {
            Reach::Selected(selection) => {
                let selected = Selected { rules, policy, selection };
                resources.edit(report, |resource, report| selected.edit(resource, report));
            }
            Reach::Discovered(searcher) => Discovered { rules, policy, searcher }.run(resources, report)?,
        }
        for name in rules.unmatched() {
            report.add(Finding::warning(format!(
                "the rule for {name:?} matched no image; check its name and the resourceSelector"
            )));
        }
        Ok(())
    }
}
