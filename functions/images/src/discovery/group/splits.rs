//! References that are split over the fields of one collection.

use sdk::select::contains_word;
use yaml::Step;

use super::siblings::stem;
use super::{Group, ends_with_any};
use crate::discovery::location::Turn;
use crate::discovery::naming::{Naming, Verdict, has_word, squeezed};
use crate::discovery::parts::{Parts, Slot};
use crate::discovery::place::{InValues, Shape, Written, values_path};
use crate::discovery::values::is_registry;
use crate::discovery::{shapes, text};
use crate::reference::{Reference, split_host};

impl<'g, 'a: 'g> Group<'g, '_, 'a> {
    fn boxed(&self, index: Option<usize>) -> Option<Box<Slot>> {
        index.map(|index| Box::new(self.slot(index)))
    }

    /// Marks the fields that hold `parts` as read.
    pub(super) fn take_parts(&mut self, parts: &Parts) {
        let depth = self.walk.at.0.len();
        let [registry, _, last_name, tag, digest] = parts.slots.each();
        for slot in [registry, last_name, tag, digest].into_iter().flatten() {
            let index = match slot.at.as_ref().map(|at| &at.0[depth]) {
                Some(Turn::Key(key)) => self.siblings.named(&squeezed(key)),
                Some(&Turn::Index(item)) => Some(
                    self.fields
                        .partition_point(|field| matches!(field.steps.0, Step::Index(own) if own < item)),
                ),
                _ => None,
            };
            if let Some(index) = index {
                self.siblings.take(index);
            }
        }
    }

    fn tag_field(&self, stem: &str) -> Option<usize> {
        // Among variables and flags, a version is seldom an image's unless its name says so.
        let is_tag = |&index: &usize| {
            let name = self.fields[index].name;
            self.mapping.is_some() || contains_word(name, "tag") || contains_word(name, "image")
        };
        self.siblings.part(stem, shapes::TAG).filter(is_tag)
    }

    /// The parts besides the name of the image whose fields begin with `stem`.
    fn fill(&self, stem: &str, written: &mut Written) {
        // Charts read an empty `sha` with or without `sha256:`, so only a filled one shows its form.
        let has_known_form = |&index: &usize| {
            !self.fields[index].text.is_empty() || contains_word(self.fields[index].name, "digest")
        };
        let slots = &mut written.parts.slots;
        slots.tag = self.boxed(self.tag_field(stem));
        slots.digest = self.boxed(self.siblings.part(stem, shapes::DIGEST).filter(has_known_form));
        let has_host = slots.repository.as_ref().is_some_and(|slot| split_host(&slot.text).0.is_some());
        let is_text = |&index: &usize| self.fields[index].is_string() || self.fields[index].text.is_empty();
        slots.registry =
            self.boxed(self.siblings.part(stem, shapes::REGISTRY).filter(is_text).filter(|_| !has_host));

        let Some(values) = self.scene.values else { return };
        if stem.is_empty() && self.mapping.is_some() {
            self.fill_other_digests(&mut written.parts);
        }
        let keys = self.walk.at.0[values.depth..].iter().map(|turn| match turn {
            Turn::Key(key) => squeezed(key),
            _ => "#".into(),
        });
        let path: String = keys.chain([stem.into()]).collect();
        let (path, release) = (values_path(&path), values.release.map(Into::into));
        written.in_values = Some(Box::new(InValues { path, release, is_mapping: self.mapping.is_some() }));
    }

    /// The keys such as `digestChroot` and `useDigest`, unless they belong to another image beside this one.
    fn fill_other_digests(&self, parts: &mut Parts) {
        for (index, field) in
            self.fields.iter().enumerate().filter(|(_, field)| contains_word(field.name, "digest"))
        {
            let name = squeezed(field.name);
            let Some(own) =
                Some(name.replace("digest", "").replace("image", "")).filter(|own| !own.is_empty())
            else {
                continue;
            };
            let is_of_another =
                ["", "image", "repository", "imagerepository", "tag", "imagetag"].iter().any(|word| {
                    self.siblings
                        .named(&[&own, *word].concat())
                        .is_some_and(|other| self.fields[other].is_string())
                });
            if name == "usedigest" && matches!(field.text, "true" | "false") {
                parts.digest_switch = self.boxed(Some(index));
            } else if !is_of_another && (field.text.is_empty() || crate::reference::is_digest(field.text)) {
                parts.other_digests.push(self.slot(index));
            }
        }
    }

    /// Puts the registry that the values set for all images in front of a name without a host.
    fn share_registry(&mut self, index: usize, parts: &mut Parts) {
        let Some(values) = self.scene.values.filter(|_| split_host(parts.repository()).0.is_none()) else {
            return;
        };
        let own = parts.slots.registry.as_deref().filter(|slot| !slot.text.is_empty()).cloned();
        let shared =
            if own.is_some() { values.global_registry } else { values.global_registry.or(values.registry) };
        parts.shared_registry = shared.map(Into::into);
        // Some charts prefer the image's own registry, so that moves too.
        if let Some(own) = own.filter(|_| shared.is_some()) {
            self.walk.add(self.line(index), own.at.clone().unwrap_or_default(), Shape::Prefix(own));
        }
    }

    /// Finds the other parts of an image that its field names. Says whether there are any.
    pub(super) fn complete(&mut self, index: usize, reference: Reference, written: &mut Written) -> bool {
        let name = squeezed(self.fields[index].name);
        let is_below_image = name == "name" && Naming::of(self.scene.key) == Naming::Image;
        let stem = if is_below_image { "" } else { stem(&name, &["imagename", "image"]).unwrap_or(&name) };
        self.fill(stem, written);
        let parts = &mut written.parts;
        if reference.tag.is_some() {
            parts.slots.tag = None;
        } else if self
            .scene
            .values
            .is_some_and(|values| values.registry.is_some() || values.global_registry.is_some())
        {
            let is_short = !reference.name.contains('/') || parts.slots.tag.is_some();
            if is_short && Naming::of(self.fields[index].name) == Naming::Image || is_below_image {
                self.share_registry(index, parts);
            }
        }
        let has_common_tag = || {
            parts.shared_registry.is_some()
                || self.siblings.named("tag").or(self.siblings.named("imagetag")).is_some()
        };
        if reference.tag.or(reference.digest).is_none() && parts.slots.tag.is_none() && has_common_tag() {
            parts.slots.tag = Some(Box::new(Slot { is_inherited: true, ..Slot::default() }));
        }
        parts.slots.tag.is_some() || parts.slots.registry.is_some() || parts.slots.digest.is_some()
    }

    /// A `repository` and what belongs to it.
    pub(super) fn repository(&mut self, index: usize) {
        let field = self.fields[index];
        if !ends_with_any(field.name, shapes::REPOSITORY)
            || !field.is_string()
            || self.siblings.is_taken(index)
        {
            return;
        }
        let name = squeezed(field.name);
        let Some(stem) = stem(&name, shapes::REPOSITORY) else { return };
        let above = Naming::of(self.scene.key);
        let is_of_image = contains_word(field.name, "image") || (stem.is_empty() && above.is_of_image());
        let is_of_sources = above == Naming::OtherThing
            || has_word(field.name, shapes::OTHER_THINGS)
            || self.siblings.part(stem, shapes::BESIDE_SOURCES).is_some();
        if is_of_sources && !is_of_image {
            return;
        }
        let mut written = Written { parts: Parts::whole(self.slot(index)), ..Written::default() };
        self.fill(stem, &mut written);
        let last_name = self.last_name(stem, field.text, is_of_image);
        let parts = &mut written.parts;
        parts.slots.last_name = self.boxed(last_name);
        let has_parts = last_name.is_some()
            || parts.slots.registry.is_some()
            || self.siblings.part(stem, &["tag", "digest", "pullpolicy"]).is_some();
        if !is_of_image && !has_parts {
            return;
        }
        if is_registry(field.text) && !field.text.trim_end_matches('/').contains('/') && last_name.is_none() {
            return self.add(index, Shape::Prefix(self.slot(index)));
        }
        let whole = parts.name();
        if text::is_templated(&whole) {
            return self.templated(index, &whole);
        }
        let Some(reference) = Reference::parse(&whole) else { return };
        match Naming::Image.judge(reference, has_parts || self.mapping.is_some()) {
            Verdict::NoImage => return,
            verdict => written.is_doubtful = verdict == Verdict::Doubtful,
        }
        if reference.tag.is_none() {
            self.share_registry(index, parts);
        }
        self.take_parts(parts);
        if parts.slots.tag.is_none() && reference.tag.or(reference.digest).is_none() {
            let at = (field.is_entry() && shapes::REPOSITORY.contains(&field.name))
                .then(|| self.walk.at.with(&[Step::Key("tag")]));
            parts.slots.tag = Some(Box::new(Slot { at, is_inherited: true, ..Slot::default() }));
        }
        self.add(index, Shape::Reference(written));
    }

    /// The `image` or `name` that follows a repository which is only the beginning of a name.
    fn last_name(&self, stem: &str, repository: &str, is_of_image: bool) -> Option<usize> {
        let beside =
            self.siblings.named(&[stem, "image"].concat()).filter(|_| is_registry(repository) || is_of_image);
        let below = self
            .siblings
            .part(stem, &["name"])
            .filter(|_| is_of_image && Naming::of(self.scene.key) == Naming::Image);
        let follows = |&index: &usize| {
            let text = self.fields[index].text;
            let is_repeated = sdk::path::file_name(repository) == text && split_host(repository).1 != text;
            !is_repeated && Reference::parse(text).is_some_and(|last| split_host(last.name).0.is_none())
        };
        beside.or(below).filter(follows)
    }

    /// In values, a key such as `imageRegistry` or `hub`. It moves by itself, and the images follow.
    pub(super) fn shared_registry(&mut self) -> Option<&'a str> {
        let values = self.scene.values?;
        let is_top = self.walk.at.0.len() == values.depth || self.scene.key == "global";
        let is_shared = |index: &usize| {
            let field = &self.fields[*index];
            let key = field.name.strip_prefix("global.").unwrap_or(field.name);
            let (is_global, key) = (self.scene.key == "global" || key != field.name, squeezed(key));
            let is_meant = match key.as_str() {
                "registry" => is_global,
                "hub" => is_top,
                _ => true,
            };
            shapes::SHARED_REGISTRY.contains(&key.as_str()) && is_meant && is_registry(field.text)
        };
        let index = (0..self.fields.len()).find(is_shared)?;
        self.add(index, Shape::Prefix(self.slot(index)));
        self.scene.values.as_mut()?.registry = Some(self.fields[index].text);
        Some(self.fields[index].text)
    }

    /// In values, parts without a repository. They replace parts of the chart's own values. Gives a
    /// registry among them, which may be meant for the images below.
    pub(super) fn loose_parts(&mut self) -> Option<&'a str> {
        let mut registry = None;
        for (index, field) in self.fields.iter().enumerate() {
            let is_part = [shapes::TAG, shapes::DIGEST, shapes::REGISTRY]
                .iter()
                .any(|words| ends_with_any(field.name, words));
            if !is_part || field.text.is_empty() || self.siblings.is_taken(index) {
                continue;
            }
            let name = squeezed(field.name);
            let Some(stem) = stem(&name, &[shapes::TAG, shapes::DIGEST, shapes::REGISTRY].concat()) else {
                continue;
            };
            let mut written = Written::default();
            self.fill(stem, &mut written);
            let is_of_image = contains_word(field.name, "image") || Naming::of(self.scene.key).is_of_image();
            written.is_doubtful = !is_of_image;
            if is_of_image && stem.is_empty() {
                let own = self.siblings.part(stem, shapes::REGISTRY).map(|index| self.fields[index].text);
                registry = registry.or(own.filter(|text| is_registry(text)));
            }
            self.take_parts(&written.parts);
            self.add(index, Shape::Reference(written));
        }
        registry
    }
}
