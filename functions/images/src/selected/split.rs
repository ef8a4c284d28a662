//! A selected field that is more than one string: a mapping with `reference`, one with `repository`,
//! or an `image` whose tag stands beside it.

use sdk::select::Field;
use yaml::{Node, Step};

use crate::discovery::{Action, Edit, Location, Parts, Slot, Split, Turn};
use crate::image::Image;

pub struct SplitReference {
    parts: Parts,
    text: String,
}

impl SplitReference {
    pub fn read(field: &Field, node: Node) -> yaml::Result<Option<Self>> {
        let slot = |mapping: Node, path: &[Step], key: &str| {
            let at = || Some(Location::default().with(path).with(&[Step::Key(key)]));
            let is_scalar = |value: &Node| value.text_even_if_null().is_some();
            let text = mapping.get(key)?.filter(is_scalar).map(|value| value.text().unwrap_or_default());
            yaml::Result::Ok(
                text.map(|text| Box::new(Slot { at: at(), text: text.into(), ..Slot::default() })),
            )
        };
        let mut slots = Split::default();
        if node.is_mapping() {
            let part = |key| slot(node, field.path, key);
            slots.repository = part("reference")?;
            if slots.repository.is_none() {
                let new_tag = Slot {
                    at: Some(Location::default().with(field.path).with(&[Step::Key("tag")])),
                    ..Slot::default()
                };
                slots.repository = part("repository")?.filter(|slot| !slot.text.is_empty());
                slots.tag = part("tag")?.or(Some(Box::new(new_tag)));
                (slots.registry, slots.digest) = (part("registry")?, part("digest")?);
            }
        } else if let ([above @ .., Step::Key("image")], Some(&parent)) = (field.path, field.ancestors.last())
        {
            if node
                .text_if_string()
                .is_none_or(|text| sdk::path::file_name(text).bytes().any(|byte| byte == b':'))
            {
                return Ok(None);
            }
            let part = |key| slot(parent, above, key);
            (slots.tag, slots.digest) = (part("tag")?.or(part("imageTag")?), part("digest")?);
            if slots.tag.is_some() || slots.digest.is_some() {
                slots.repository = part("image")?;
            }
        }
        if slots.repository.is_none() {
            return Ok(None);
        }
        let parts = Parts { slots, splits_at_host: true, ..Parts::default() };
        Ok(parts.image().map(|image| Self { text: image.to_string(), parts }))
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The edits that make it spell `new`, or why there are none.
    pub fn edits(&self, new: &str) -> Result<Vec<Edit>, &'static str> {
        let mut new = Image::parse(new).ok_or("its new name would be too long")?;
        if let Some(old) =
            self.parts.image().filter(|old| old.tag.text().is_none() && new.tag.text().is_none())
        {
            new.tag = old.tag;
        }
        let mut edits = self.parts.edits(&self.parts.spell(&new, None)?, None)?;
        for edit in &mut edits {
            let is_digest = matches!(edit.at.0.last(), Some(Turn::Key(key)) if key == "digest");
            if is_digest && new.digest.is_none() {
                edit.action = Action::Remove;
            }
        }
        Ok(edits)
    }
}
