//! Which template a Template resource gives each site: its own, or that of a wave of its rollout.

use std::sync::Arc;

use sdk::Result;
use sdk::select::Selector;

use crate::catalog::Entry;
use crate::id::parse_id;
use crate::model::Fleet;
use crate::topology::TemplateSpec;

pub struct Version<'f> {
    pub template: &'f Arc<Entry>,
    /// Its ID, as the Template spells it.
    pub spelling: String,
}

pub struct Wave<'f> {
    pub selector: Selector,
    pub version: Version<'f>,
}

pub struct Versions<'f> {
    /// For the sites that no wave matches.
    pub base: Version<'f>,
    pub waves: Vec<Wave<'f>>,
}

impl<'f> Versions<'f> {
    pub fn of(spec: &TemplateSpec, fleet: &'f Fleet) -> Result<Self> {
        let mut versions = Self { base: base_version(spec, fleet)?, waves: Vec::new() };
        for (place, wave) in spec.rollout.iter().enumerate() {
            let template = template_by_id(&wave.template_id, fleet)
                .map_err(|error| error.at(format!("spec.rollout[{place}].templateId")))?;
            let version = Version { template, spelling: wave.template_id.clone() };
            versions.waves.push(Wave { selector: wave.select.0.clone(), version });
        }
        Ok(versions)
    }

    /// The place of the last wave that matches.
    pub fn wave_of(&self, site: &Entry) -> Option<usize> {
        self.waves.iter().rposition(|wave| site.matches(&wave.selector))
    }

    /// The base version, and then each wave's.
    pub fn all(&self) -> impl Iterator<Item = &Version<'f>> {
        std::iter::once(&self.base).chain(self.waves.iter().map(|wave| &wave.version))
    }
}

pub fn template_by_id<'f>(text: &str, fleet: &'f Fleet) -> Result<&'f Arc<Entry>> {
    let id = parse_id(text)?;
    let missing = || {
        format!(
            "there is no template {text:?}{}; add templates/{id}/, or correct the ID",
            fleet.templates.suggestion(&id)
        )
    };
    Ok(fleet.templates.get(&id).ok_or_else(missing)?)
}

fn base_version<'f>(spec: &TemplateSpec, fleet: &'f Fleet) -> Result<Version<'f>> {
    match (&spec.template_id, &spec.select) {
        (Some(id), None) => Ok(Version { template: template_by_id(id, fleet)?, spelling: id.clone() }),
        (None, Some(select)) => {
            let found = fleet.templates.select(&select.0).next_back();
            let found = found.ok_or_else(|| {
                format!(
                    "no template matches {}; add one, or correct the selector",
                    fleet.templates.describe(&select.0)
                )
            })?;
            Ok(Version { template: found, spelling: found.id().into() })
        }
        _ => Err("it needs either spec.templateId or spec.select".to_owned().into()),
    }
}
