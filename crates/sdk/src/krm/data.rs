//! A resource as typed data, and edits that are made through such data.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use yaml::{Change, Document, Value};

use super::{Context, Finding, Resource, Result};

fn to_json(data: &impl Serialize) -> Result<Json> {
    serde_json::to_value(data).map_err(|error| Finding::error(format!("the data cannot be written: {error}")))
}

impl Resource {
    /// A new resource. `data` must have an `apiVersion` and a `kind`. Add it with
    /// [`Resources::put`](crate::Resources::put).
    pub fn from_data(data: &impl Serialize) -> Result<Self> {
        Self::new(Document::new(&to_json(data)?.into())?)
    }

    /// As a typed value, which need not have all of its fields. An error names the field and its line.
    pub fn data<T: DeserializeOwned>(&self) -> Result<T> {
        yaml::deserialize_part(self.root()).on(self)
    }

    /// With the field that `keys` lead to set to `value`. The mappings on the way are made if they are missing.
    pub fn with(&self, keys: &[&str], value: impl Serialize) -> Result<Self> {
        let (old, new) = (self.root().at(keys).on(self)?, to_json(&value).on(self)?);
        let change = match old {
            Some(old) => difference(&old.to_json(), &new),
            None => Some(Change::set(new)),
        };
        change.map_or_else(|| Ok(self.clone()), |change| self.rewritten(&change.at(keys)))
    }

    /// Without the field that `keys` lead to.
    pub fn without(&self, keys: &[&str]) -> Result<Self> {
        match self.root().at(keys).on(self)? {
            Some(_) => self.rewritten(&Change::Remove.at(keys)),
            None => Ok(self.clone()),
        }
    }

    /// With what `update` changes in it as a `T`. All else stays, also the fields that a `T` does not have.
    pub fn updated<T: Serialize + DeserializeOwned>(
        &self,
        update: impl FnOnce(&mut T) -> Result<()>,
    ) -> Result<Self> {
        let mut data: T = self.data()?;
        let old = to_json(&data).on(self)?;
        update(&mut data).on(self)?;
        difference(&old, &to_json(&data).on(self)?)
            .map_or_else(|| Ok(self.clone()), |change| self.rewritten(&change))
    }
}

/// The least change that makes `new` of `old`.
fn difference(old: &Json, new: &Json) -> Option<Change<'static>> {
    match (old, new) {
        _ if old == new => None,
        (Json::Object(old), Json::Object(new)) => {
            let removed =
                old.keys().filter(|key| !new.contains_key(*key)).map(|key| (key.clone(), Change::Remove));
            let changed = new.iter().filter_map(|(key, value)| {
                let change = old
                    .get(key)
                    .map_or_else(|| Some(Change::set(value.clone())), |old| difference(old, value));
                Some((key.clone(), change?))
            });
            Some(Change::entries(removed.chain(changed)))
        }
        (Json::Array(old), Json::Array(new)) => Some(difference_of_lists(old, new)),
        _ => Some(Change::set(new.clone())),
    }
}

/// An item that stays, or that keeps its `name`, is edited in its place, and so keeps its comments and the
/// fields that the type does not have.
fn difference_of_lists(old: &[Json], new: &[Json]) -> Change<'static> {
    let is_version_of =
        |new: &Json, old: &Json| new == old || (new["name"].is_string() && new["name"] == old["name"]);
    let (mut changed, mut inserted, mut next) = (Vec::new(), Vec::new(), 0);
    for (index, item) in new.iter().enumerate() {
        let is_wanted_later = |old: &Json| new[index + 1..].iter().any(|later| is_version_of(later, old));
        let takes_place = old.len() - next == new.len() - index && !is_wanted_later(&old[next]);
        let found = old[next..].iter().position(|old| is_version_of(item, old)).or(takes_place.then_some(0));
        match found.map(|skipped| next + skipped) {
            Some(place) => {
                changed.extend((next..place).map(|gone| (gone, Change::Remove)));
                changed.extend(difference(&old[place], item).map(|change| (place, change)));
                next = place + 1;
            }
            None => inserted.push((next, Value::from(item.clone()))),
        }
    }
    changed.extend((next..old.len()).map(|gone| (gone, Change::Remove)));
    Change::Items { changed, inserted }
}

#[cfg(feature = "k8s-openapi")]
impl Resource {
    /// Whether it has the `apiVersion` and the `kind` of a type of `k8s-openapi`. Needs the feature of that name.
    pub fn is_a<T: k8s_openapi::Resource>(&self) -> bool {
        self.identity().api_version == T::API_VERSION && self.identity().kind == T::KIND
    }
}

#[cfg(feature = "k8s-openapi")]
impl crate::Resources {
    /// Lets `update` change each resource that is a `T`, as [`Resource::updated`] does. Needs the feature
    /// `k8s-openapi`.
    pub fn update<T: k8s_openapi::Resource + Serialize + DeserializeOwned>(
        &mut self,
        report: &mut crate::Report,
        update: impl Fn(&mut T) -> Result<()> + Sync + Send,
    ) {
        self.edit(report, |resource, _| resource.is_a::<T>().then(|| resource.updated(&update)).transpose());
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;
    use serde_json::json;

    use super::*;

    fn resource(text: &str) -> Resource {
        Resource::new(yaml::Stream::parse(text.into()).unwrap().documents.remove(0)).unwrap()
    }

    #[test]
    fn a_typed_edit_keeps_comments_and_the_fields_that_the_type_lacks() {
        #[derive(Serialize, Deserialize)]
        struct Pod {
            containers: Vec<Container>,
        }
        #[derive(Serialize, Deserialize)]
        struct Container {
            name: String,
            image: String,
        }
        let head = "apiVersion: v1\nkind: Pod # ours\ncontainers:\n";
        let old = resource(&format!(
            "{head}- name: a\n  image: a:1\n- name: b # kept\n  image: 'b:1'\n  tty: true\n"
        ));
        let new = old.updated(|pod: &mut Pod| {
            pod.containers.remove(0);
            pod.containers[0].image = "b:2".into();
            pod.containers.push(Container { name: "c".into(), image: "c:1".into() });
            Ok(())
        });
        let wanted =
            format!("{head}- name: b # kept\n  image: 'b:2'\n  tty: true\n- name: c\n  image: c:1\n");
        assert_eq!(new.unwrap().document().text(), wanted);
    }

    #[test]
    fn any_list_can_become_any_other() {
        let mut random = fastrand::Rng::with_seed(28);
        let mut list = || {
            let items = (0..random.usize(0..5))
                .map(|_| json!({"name": random.u8(0..4).to_string(), "size": random.u8(0..2)}));
            Json::from_iter(items.collect::<Vec<_>>())
        };
        for _ in 0..500 {
            let (old, new) = (list(), list());
            let before = Resource::from_data(&json!({"apiVersion": "v1", "kind": "A", "list": old})).unwrap();
            assert_eq!(before.with(&["list"], &new).unwrap().root().to_json()["list"], new, "from {old}");
        }
    }
}
