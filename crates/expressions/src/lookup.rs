//! `get(group, version, kind, name)`, without a scan for each call.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use minijinja::{Error, Value};
use sdk::Resource;

use super::engine::refusal;
use super::scope::from_yaml;

/// The resources of one package. Clones see each other's changes.
#[derive(Clone)]
pub struct Lookup(Arc<Mutex<Resources>>);

struct Resources {
    all: Vec<Resource>,
    /// Made at the first call.
    sorted: Option<BTreeSet<Listing>>,
    /// By place, those that have been asked for.
    values: HashMap<usize, Value>,
}

/// A resource's apiVersion, kind, name and place.
type Listing = (String, String, String, usize);

fn listing(place: usize, resource: &Resource) -> Listing {
    let identity = resource.identity();
    (identity.api_version.to_string(), identity.kind.to_string(), identity.name.to_string(), place)
}

impl Lookup {
    pub fn new(resources: &[Resource]) -> Self {
        let resources = Resources { all: resources.to_vec(), sorted: None, values: HashMap::default() };
        Self(Arc::new(Mutex::new(resources)))
    }

    pub fn replace(&self, place: usize, resource: &Resource) {
        let Resources { all, sorted, values } = &mut *self.lock();
        if let Some(sorted) = sorted {
            sorted.remove(&listing(place, &all[place]));
            sorted.insert(listing(place, resource));
        }
        values.remove(&place);
        all[place] = resource.clone();
    }

    /// `get` itself. It gives the one resource that fits, or an undefined value.
    pub fn into_function(self) -> Value {
        Value::from_function(move |group: String, version: String, kind: String, name: Option<String>| {
            self.lock().get(sdk::path::join(&group, &version), kind, name)
        })
    }

    fn lock(&self) -> MutexGuard<'_, Resources> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Resources {
    fn get(&mut self, api_version: String, kind: String, name: Option<String>) -> Result<Value, Error> {
        let Self { all, sorted, values } = self;
        let sorted = sorted.get_or_insert_with(|| {
            all.iter().enumerate().map(|(place, resource)| listing(place, resource)).collect()
        });
        let start = (api_version.clone(), kind.clone(), name.clone().unwrap_or_default(), 0);
        let fits = |(its_version, its_kind, its_name, _): &&Listing| {
            *its_version == api_version
                && *its_kind == kind
                && name.as_ref().is_none_or(|name| name == its_name)
        };
        let mut places = sorted.range(start..).take_while(fits).map(|&(.., place)| place);
        let Some(place) = places.next() else { return Ok(Value::UNDEFINED) };
        if let Some(other) = places.next() {
            return Err(refusal(format!(
                "get finds both {} and {}; give it a name as its fourth argument",
                all[place].identity(),
                all[other].identity()
            )));
        }
        if let Some(value) = values.get(&place) {
            return Ok(value.clone());
        }
        let value = from_yaml(all[place].copy().map_err(|error| refusal(error.to_string()))?.root());
        values.insert(place, value.clone());
        Ok(value)
    }
}
