//! Two versions of an object, with placeholders for their secrets that tell which of those have changed.

use sdk::secrets::{Hidden, Veiled};
use yaml::{Digest, Digester, Document};

/// The texts of two versions. One that does not exist is empty.
pub struct VeiledPair {
    pub texts: [String; 2],
    /// Of the secret values that differ. Texts that look the same may hide different changes.
    pub secrets: Digest,
}

impl VeiledPair {
    /// `None` if neither holds a secret.
    pub fn of(old: Option<&Document>, new: Option<&Document>) -> yaml::Result<Option<Self>> {
        if [old, new].into_iter().flatten().all(|document| Veiled::secret_nodes(document).is_empty()) {
            return Ok(None);
        }
        let (mut old, mut new) = (old.map(Veiled::of), new.map(Veiled::of));
        if let Some((old, new)) = old.as_mut().zip(new.as_mut()) {
            align(old, new);
        }
        let [before, after] = [&old, &new].map(|side| side.as_ref().map(Veiled::values).unwrap_or_default());
        let differing = before.iter().filter(|value| !after.contains(value));
        let differing = differing.chain(after.iter().filter(|value| !before.contains(value)));
        let mut secrets = Digester::default();
        differing.for_each(|value| _ = secrets.text(value));
        let text = |side: Option<Veiled>| match side {
            Some(side) => side.to_document().map(|document| document.text().to_owned()),
            None => Ok(String::new()),
        };
        Ok(Some(Self { texts: [text(old)?, text(new)?], secrets: secrets.finish() }))
    }
}

/// Notes which secrets have changed. Where only one version is known to be secret, as in an output
/// that an earlier release wrote, the other is hidden too.
fn align(old: &mut Veiled, new: &mut Veiled) {
    match (old, new) {
        (Veiled::Hidden(old), Veiled::Hidden(new)) => new.has_changed = old.value != new.value,
        (Veiled::Embedded(old), Veiled::Embedded(new)) => align(old, new),
        (Veiled::Mapping(old), Veiled::Mapping(new)) => {
            for (key, value) in new {
                if let Some((_, earlier)) = old.iter_mut().find(|(other, _)| other == key) {
                    align(earlier, value);
                }
            }
        }
        (Veiled::Sequence(old), Veiled::Sequence(new)) => {
            for (earlier, later) in partners(old, new) {
                align(&mut old[earlier], &mut new[later]);
            }
        }
        (old @ Veiled::Shown(_), new @ (Veiled::Hidden(_) | Veiled::Embedded(_))) => {
            if hide(old)
                && let (Veiled::Hidden(old), Veiled::Hidden(new)) = (old, new)
            {
                new.has_changed = old.value != new.value;
            }
        }
        // A placeholder on one side would tell that the other side's text was the secret.
        (Veiled::Hidden(old), new @ Veiled::Shown(_)) if text_of(new).as_ref() == Some(&old.value) => {
            *new = Veiled::Hidden(old.clone());
        }
        _ => {}
    }
}

fn text_of(value: &Veiled) -> Option<String> {
    match value {
        Veiled::Shown(value) if value.is_number() => Some(value.to_string()),
        Veiled::Shown(value) => value.as_str().filter(|text| !text.is_empty()).map(Into::into),
        _ => None,
    }
}

fn hide(value: &mut Veiled) -> bool {
    text_of(value).map(|text| *value = Veiled::Hidden(Hidden::new(text))).is_some()
}

/// The places of the items that are versions of each other: those with one name, and then the rest in order.
fn partners(old: &[Veiled], new: &[Veiled]) -> Vec<(usize, usize)> {
    let name_of = |item: &Veiled| match item {
        Veiled::Mapping(entries) => text_of(&entries.iter().find(|(key, _)| key == "name")?.1),
        Veiled::Hidden(hidden) => Some(hidden.prefix.clone()).filter(|prefix| !prefix.is_empty()),
        _ => text_of(item),
    };
    let mut unpaired: Vec<_> = old.iter().map(name_of).enumerate().collect();
    let (mut pairs, mut others) = (Vec::new(), Vec::new());
    for (place, name) in new.iter().map(name_of).enumerate() {
        match unpaired.iter().position(|(_, other)| name.is_some() && *other == name) {
            Some(found) => pairs.push((unpaired.remove(found).0, place)),
            None => others.push(place),
        }
    }
    pairs.extend(unpaired.into_iter().map(|(place, _)| place).zip(others));
    pairs
}

/// The document with a placeholder for each secret. One that holds any loses its comments.
pub fn without_secrets(document: &Document) -> yaml::Result<Document> {
    Veiled::if_secret(document).map_or_else(|| Ok(document.clone()), |veiled| veiled.to_document())
}
