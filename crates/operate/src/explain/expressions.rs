//! A deployment's expressions, evaluated again. A generated deployment holds only their results.

use nephio::annotations::{PREPARE, When};
use nephio::{Area, Preparer};
use sdk::{Report, Result, path};
use serde::Serialize;
use serde_json::Value as Json;

use crate::Survey;
use expressions::{Evaluation, Scope, evaluations};
use fleet::catalog::Entry;
use fleet::{Package, prepare};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Evaluated {
    pub deployment: String,
    /// From the deployment's directory.
    pub file: String,
    pub resource: String,
    pub field: String,
    /// A secret's expression may hold its value, so this and the result are `None` there.
    pub expression: Option<String>,
    pub result: Option<Json>,
    pub error: Option<String>,
}

pub fn of_deployment(id: &str, site: &Entry, survey: &Survey, shows_secrets: bool) -> Result<Vec<Evaluated>> {
    let fleet = survey.fleet;
    let (present, directory) = (survey.state.deployment(id), fleet.directory_of(Area::Deployments, id));
    let resources = match (survey.child(id), present) {
        (Some(child), _) if present.is_none_or(|package| package.state.is_placed()) => {
            child.resources(&directory, &mut Report::default())?
        }
        (_, present) => present.map(|package| package.resources.clone()).unwrap_or_default(),
    };
    let source = Package::new(id.into(), directory, resources);
    // An expression can look up what a plugin or another expression has made.
    let package = present.unwrap_or(&source);
    let sites = prepare::sites_concerned(package, Area::Deployments, fleet);
    let sites = Vec::from_iter(sites.iter().map(|site| site.for_expressions()));
    let scope = Scope {
        deployment: id,
        site: Some(site.for_expressions()),
        sites: &sites,
        resources: &package.resources,
    };

    let mut evaluated = Vec::new();
    for resource in &source.resources {
        let is_expanded = match Preparer::of(resource, &fleet.settings)? {
            None => false,
            Some(preparer) => preparer.expands_first(resource)?,
        };
        if !is_expanded || resource.get(&PREPARE)? != When::Here {
            continue;
        }
        for Evaluation { field, expression, result, is_secret } in evaluations(resource, &scope)? {
            let is_shown = shows_secrets || !is_secret;
            evaluated.push(Evaluated {
                deployment: id.into(),
                file: path::below(&source.directory, resource.file()).unwrap_or_default().into(),
                resource: resource.identity().to_string(),
                field,
                expression: is_shown.then_some(expression),
                result: result.clone().ok().filter(|_| is_shown),
                error: result.err().map(|error| if is_shown { error } else { "it fails".into() }),
            });
        }
    }
    Ok(evaluated)
}
