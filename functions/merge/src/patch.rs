//! `Override`: JSON Merge Patch, and with `ByKey` the list merging of `kubectl patch`.

use foldhash::{HashMap, HashSet};
use nephio::annotations::Lists;
use sdk::Identity;
use yaml::{Change, Digest, Entry, Node, Step, Value};

const DIRECTIVE: &str = "$patch";
/// What `kubectl apply` writes into its own patches. They must not end up in a manifest.
const UNSUPPORTED: [&str; 3] = ["$retainKeys", "$setElementOrder/", "$deleteFromPrimitiveList/"];

/// The lists that Kubernetes merges, by their field's name, and the key of their items.
const MERGE_KEYS: &[(&str, &str)] = &[
    ("conditions", "type"),
    ("containers", "name"),
    ("env", "name"),
    ("ephemeralContainers", "name"),
    ("hostAliases", "ip"),
    ("imagePullSecrets", "name"),
    ("initContainers", "name"),
    ("matchConditions", "name"),
    ("ownerReferences", "uid"),
    ("resourceClaims", "name"),
    ("schedulingGates", "name"),
    ("secrets", "name"),
    ("topologySpreadConstraints", "topologyKey"),
    ("variables", "name"),
    ("volumeDevices", "devicePath"),
    ("volumeMounts", "mountPath"),
    ("volumes", "name"),
    ("webhooks", "name"),
];

type Outcome<'a> = yaml::Result<Option<Change<'a>>>;

pub struct Patcher<'i> {
    identity: &'i Identity,
    lists: Lists,
    /// Set when a list's items were only put in order. Patching again then edits them in place,
    /// which keeps their comments.
    pub has_reordered: bool,
    /// Set when an error is in the target, and not in the patch.
    pub blames_target: bool,
}

/// What tells a merged list's items apart.
#[derive(Clone, Copy)]
enum ItemKey {
    Field(&'static str),
    /// Two fields, and the value that Kubernetes gives the second if it is left out.
    Fields(&'static str, &'static str, Option<&'static str>),
    /// The item itself, in a set of strings.
    Whole,
}

impl ItemKey {
    /// The API server tells these items apart by a second field, which `kubectl patch` ignores.
    fn by(field: &'static str) -> Self {
        match field {
            "port" | "containerPort" => Self::Fields(field, "protocol", Some("TCP")),
            "topologyKey" => Self::Fields(field, "whenUnsatisfiable", None),
            _ => Self::Field(field),
        }
    }

    fn of<'a>(self, item: Node<'a>) -> (Option<&'a str>, Option<&'a str>) {
        let text = |field| item.text_at(&[field]).ok().flatten();
        match self {
            Self::Field(field) => (text(field), None),
            Self::Fields(first, second, default) => (text(first), text(second).or(default)),
            Self::Whole => (item.text(), None),
        }
    }
}

impl<'i> Patcher<'i> {
    pub fn new(identity: &'i Identity, lists: Lists) -> Self {
        Self { identity, lists, has_reordered: false, blames_target: false }
    }

    fn directive<'a>(&self, patch: Node<'a>) -> yaml::Result<Option<&'a str>> {
        match patch.get(DIRECTIVE)?.filter(|_| self.lists == Lists::ByKey) {
            Some(node) if !matches!(node.text(), Some("delete" | "replace" | "merge")) => {
                Err(node.error(format!("{DIRECTIVE} is {}; use delete, replace or merge", node.describe())))
            }
            found => Ok(found.and_then(Node::text)),
        }
    }

    fn fields<'a>(&self, patch: Node<'a>) -> yaml::Result<impl Iterator<Item = Entry<'a>> + use<'a>> {
        let has_directives = self.lists == Lists::ByKey;
        let is_unsupported = |entry: &Entry| UNSUPPORTED.iter().any(|name| entry.key.starts_with(name));
        if let Some(entry) = patch.entries().find(is_unsupported).filter(|_| has_directives) {
            return Err(entry.key_node.error(format!(
                "{} is not supported; delete with null or `{DIRECTIVE}: delete`, or write the whole value with `{DIRECTIVE}: replace`",
                entry.key
            )));
        }
        Ok(patch.unique_entries()?.filter(move |entry| !(has_directives && entry.key == DIRECTIVE)))
    }

    /// The change that `patch`, the value of `field`, makes to `target`.
    pub fn patch<'a>(&mut self, field: &str, target: Option<Node<'a>>, patch: Node<'a>) -> Outcome<'a> {
        let directive = self.directive(patch)?;
        match target {
            _ if patch.is_null() || directive == Some("delete") => Ok(target.map(|_| Change::Remove)),
            Some(target) if target.is_mapping() && patch.is_mapping() && directive != Some("replace") => {
                self.patch_mapping(target, patch)
            }
            Some(target) if target.is_sequence() && patch.is_sequence() => {
                match self.item_key(field, target, patch)? {
                    Some(key) => self.patch_list(key, target, patch),
                    None => self.replace(Some(target), patch),
                }
            }
            _ => self.replace(target, patch),
        }
    }

    fn replace<'a>(&self, target: Option<Node>, patch: Node<'a>) -> Outcome<'a> {
        let cleaned = self.cleaned(patch)?;
        let digest = match &cleaned {
            Some(value) => Digest::of(yaml::Document::new(value)?.root()),
            None => Digest::of(patch),
        };
        Ok((target.map(Digest::of) != Some(digest)).then(|| Change::Set(cleaned.unwrap_or(patch.into()))))
    }

    /// The patch as a value of its own, if it holds nulls or directives that must go.
    fn cleaned<'a>(&self, patch: Node<'a>) -> yaml::Result<Option<Value<'a>>> {
        let mut differs = self.directive(patch)?.is_some();
        let mut clean = |node: Node<'a>, is_dropped: bool| {
            let cleaned = if is_dropped { None } else { self.cleaned(node)? };
            differs |= is_dropped || cleaned.is_some();
            Ok::<_, yaml::Error>((!is_dropped).then(|| cleaned.unwrap_or(node.into())))
        };
        let value = if patch.is_mapping() {
            let mut entries = Vec::new();
            for entry in self.fields(patch)? {
                let is_dropped = entry.value.is_null() || self.directive(entry.value)? == Some("delete");
                entries.extend(clean(entry.value, is_dropped)?.map(|value| (entry.into(), value)));
            }
            Value::Mapping(entries)
        } else {
            // JSON Merge Patch takes a list as it is, nulls and all.
            let mut items = Vec::new();
            for item in patch.items().filter(|_| self.lists == Lists::ByKey) {
                let is_dropped = self
                    .directive(item)?
                    .is_some_and(|directive| directive == "delete" || item.entries().count() == 1);
                items.extend(clean(item, is_dropped)?);
            }
            Value::Sequence(items)
        };
        Ok(differs.then_some(value))
    }

    fn patch_mapping<'a>(&mut self, target: Node<'a>, patch: Node<'a>) -> Outcome<'a> {
        let mut values = HashMap::default();
        let repeated: HashSet<_> = target
            .entries()
            .filter(|entry| values.insert(entry.key, entry.value).is_some())
            .map(|entry| entry.key)
            .collect();
        let mut changes = Vec::new();
        for entry in self.fields(patch)? {
            let old = if repeated.contains(entry.key) {
                target.get(entry.key).inspect_err(|_| self.blames_target = true)?
            } else {
                values.get(entry.key).copied()
            };
            let change =
                self.patch(entry.key, old, entry.value).map_err(|error| error.under(Step::Key(entry.key)))?;
            changes.extend(change.map(|change| (entry.into(), change)));
        }
        Ok(Change::any_entries(changes))
    }

    /// `None` if the list is replaced.
    fn item_key(&self, field: &str, target: Node, patch: Node) -> yaml::Result<Option<ItemKey>> {
        let asks_to_replace = patch.items().any(|item| matches!(self.directive(item), Ok(Some("replace"))));
        let all_have = |key: &str| {
            target.items().chain(patch.items()).all(|item| matches!(item.text_at(&[key]), Ok(Some(_))))
        };
        let key = match field {
            _ if self.lists == Lists::Replace || asks_to_replace => None,
            _ if !self.identity.is_built_in() => (all_have("name") && !patch.is_empty()).then_some("name"),
            "finalizers" => return Ok(Some(ItemKey::Whole)),
            _ if !target.items().chain(patch.items()).any(Node::is_mapping) => None,
            "ports" if self.identity.is("", "Service") => Some("port"),
            "ports" => target
                .items()
                .any(|port| matches!(port.get("containerPort"), Ok(Some(_))))
                .then_some("containerPort"),
            "imagePullSecrets" if self.identity.is("", "ServiceAccount") => None,
            _ => MERGE_KEYS.iter().find(|(name, _)| *name == field).map(|(_, key)| *key),
        };
        match key.and_then(|key| {
            Some((key, patch.items().find(|&item| ItemKey::Field(key).of(item).0.is_none())?))
        }) {
            Some((key, item)) => {
                Err(item.error(format!("this list is merged by {key}, and an item has none; add it")))
            }
            None => Ok(key.map(ItemKey::by)),
        }
    }

    fn patch_list<'a>(&mut self, key: ItemKey, target: Node<'a>, patch: Node<'a>) -> Outcome<'a> {
        let old: Vec<_> = target.items().collect();
        // Items that share a key each take the next item of the patch that has it.
        let mut places: HashMap<_, Vec<_>> = HashMap::default();
        // A patch may leave out a second field that has no default. It then means the first such item.
        let mut whole_keys = HashMap::default();
        for (place, &item) in old.iter().enumerate().rev() {
            places.entry(key.of(item)).or_default().push(place);
            whole_keys.insert((key.of(item).0, None), key.of(item));
        }

        let (mut changed, mut patched) = (Vec::new(), Vec::new());
        for item in patch.items() {
            let places =
                places.entry(whole_keys.get(&key.of(item)).copied().unwrap_or(key.of(item))).or_default();
            match self.directive(item)? {
                Some("delete") => changed.extend(places.drain(..).map(|place| (place, Change::Remove))),
                _ => patched.push((places.pop(), item)),
            }
        }
        let mentioned: HashSet<_> = patched
            .iter()
            .filter_map(|(place, _)| *place)
            .chain(changed.iter().map(|(place, _)| *place))
            .collect();
        let order = kubectl_order((0..old.len()).filter(|place| !mentioned.contains(place)), &patched);

        let kept = || order.iter().filter_map(|(place, _)| *place);
        if !kept().is_sorted() {
            self.has_reordered = true;
            return Ok(Some(Change::set(Value::sequence(kept().map(|place| old[place])))));
        }
        let (mut inserted, mut before) = (Vec::new(), 0);
        for (place, item) in order {
            match (place, item) {
                (Some(place), Some(item)) => {
                    let change = self
                        .patch("", Some(old[place]), item)
                        .map_err(|error| error.under(Step::Index(place)))?;
                    changed.extend(change.map(|change| (place, change)));
                }
                (None, Some(item)) => inserted.push((before, self.cleaned(item)?.unwrap_or(item.into()))),
                (_, None) => {}
            }
            before = place.map_or(before, |place| place + 1);
        }
        changed.sort_by_key(|(place, _)| *place);
        Ok((changed.len() + inserted.len() > 0).then_some(Change::Items { changed, inserted }))
    }
}

/// Whether `$patch` is a key anywhere in `node`.
pub fn has_directive(node: Node) -> bool {
    node.entries().any(|entry| entry.key == DIRECTIVE || has_directive(entry.value))
        || node.items().any(has_directive)
}

/// The merged list, as each item's old place and its patch. The patch's items keep its order, and
/// one that it does not mention stays ahead of the first that it preceded before.
fn kubectl_order<'a>(
    unmentioned: impl Iterator<Item = usize>,
    patched: &[(Option<usize>, Node<'a>)],
) -> Vec<(Option<usize>, Option<Node<'a>>)> {
    let (mut unmentioned, mut order) = (unmentioned.peekable(), Vec::new());
    for &(place, item) in patched {
        while let Some(earlier) = unmentioned.next_if(|&earlier| place.is_some_and(|place| earlier < place)) {
            order.push((Some(earlier), None));
        }
        order.push((place, Some(item)));
    }
    order.extend(unmentioned.map(|place| (Some(place), None)));
    order
}
