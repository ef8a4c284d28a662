//! Reads the texts of one collection: which are images, and which are parts of the same one.

mod siblings;
mod splits;

use sdk::select::contains_word;
use yaml::{Node, Step};

use self::siblings::Siblings;
use super::field::Field;
use super::location::{Location, Turn};
use super::naming::{Naming, Verdict, has_word, squeezed};
use super::notes::Cause;
use super::parts::{Parts, Slot};
use super::place::{Container, Place, Shape, Written};
use super::walk::{Scene, Walk, is_values_name};
use super::{shapes, text};
use crate::image::Image;
use crate::reference::{Reference, is_host, is_name, split_host, take_apart};

pub struct Group<'g, 'w, 'a> {
    walk: &'g mut Walk<'w>,
    fields: &'g [Field<'a>],
    /// `None` for a list or an env file.
    mapping: Option<Node<'a>>,
    scene: Scene<'g>,
    siblings: Siblings<'g, 'a>,
}

fn ends_with_any(name: &str, endings: &[&str]) -> bool {
    let name = name.as_bytes();
    let is_ending = |ending: &&str| {
        name.len()
            .checked_sub(ending.len())
            .is_some_and(|start| name[start..].eq_ignore_ascii_case(ending.as_bytes()))
    };
    endings.iter().any(is_ending)
}

/// Whether a text that does not parse has the outline of an image, as `gcr.io/PROJECT_ID/web` has. A word
/// alone only marks a place, like a variable, and a text with wildcards is a policy's pattern.
fn is_meant_as_reference(text: &str, naming: Naming) -> bool {
    let text = text.trim();
    let has_outline = match naming {
        Naming::Certain => text.contains(['/', ':']),
        Naming::Image => split_host(text).0.is_some_and(is_host),
        _ => false,
    };
    has_outline && !text.contains(|letter: char| letter.is_whitespace() || "*?".contains(letter))
}

impl<'g, 'w, 'a: 'g> Group<'g, 'w, 'a> {
    /// Adds the places among `fields`. Gives the registry that they set for the values below them.
    pub fn read(
        walk: &'g mut Walk<'w>,
        fields: &'g [Field<'a>],
        mapping: Option<Node<'a>>,
        scene: Scene<'g>,
    ) -> Option<&'a str> {
        let is_watched = |field: &Field| {
            shapes::WATCHING_FIELDS.contains(&(scene.kind, scene.key, field.name))
                || (field.name.starts_with(shapes::UPDATER_PREFIX)
                    && ends_with_any(field.name, shapes::UPDATER_NAMES))
        };
        let is_all_of_interest = scene.group == shapes::PACKAGES.0
            || scene.values.is_some()
            || !walk.selected.is_empty()
            || contains_word(scene.key, "image");
        let is_of_interest = |field: &Field| {
            is_all_of_interest
                || is_watched(field)
                || contains_word(field.name, "image")
                || ends_with_any(field.name, shapes::REPOSITORY)
                || text::may_hold_image(field.text.as_bytes())
        };
        let mut interesting: Vec<_> =
            (0..fields.len()).filter(|&index| is_of_interest(&fields[index])).collect();
        if interesting.is_empty() {
            return None;
        }
        let mut group = Self { walk, fields, mapping, scene, siblings: Siblings::of(fields) };
        for &index in &interesting {
            if is_watched(&fields[index]) {
                group.add(index, Shape::Names(group.slot(index)));
            } else if fields[index].name.starts_with(shapes::UPDATER_PREFIX) {
                group.siblings.take(index);
            }
        }
        let mut shared = group.shared_registry();
        for &index in &interesting {
            group.repository(index);
        }
        if group.text_of("kind") == Some("DockerImage") {
            interesting.extend(group.siblings.named("name"));
        }
        for &index in &interesting {
            if !group.siblings.is_taken(index) && fields[index].is_string() {
                group.value(index);
            }
        }
        if scene.values.is_some() {
            shared = group.loose_parts().or(shared);
        }
        shared
    }

    fn text_of(&self, key: &str) -> Option<&'a str> {
        self.fields.iter().find(|field| field.name == key).map(|field| field.text)
    }

    fn location(&self, index: usize) -> Location {
        match self.fields[index].steps {
            (first, Some(second)) => self.walk.at.with(&[first, second]),
            (first, None) => self.walk.at.with(&[first]),
        }
    }

    fn line(&self, index: usize) -> usize {
        match (self.fields[index].node, self.fields[index].steps.0) {
            (Some(node), _) => self.scene.line_of(node),
            (None, Step::Index(line)) => line + 1,
            (None, Step::Key(_)) => 1,
        }
    }

    fn slot(&self, index: usize) -> Slot {
        let Field { text, frame, .. } = self.fields[index];
        let frame = (frame.0.into(), frame.1.into());
        Slot { at: Some(self.location(index)), text: text.into(), frame, is_inherited: false }
    }

    fn add(&mut self, index: usize, shape: Shape) {
        self.siblings.take(index);
        self.walk.add(self.line(index), self.location(index), shape);
    }

    fn is_of_container(&self, field: &Field) -> bool {
        match field.name.strip_suffix("/image") {
            Some(pointer) => ends_with_any(sdk::path::directory(pointer), shapes::CONTAINER_LISTS),
            None => field.name == "image" && ends_with_any(self.scene.key, shapes::CONTAINER_LISTS),
        }
    }

    fn container(&self, field: &Field) -> Container {
        let (kind, resource) = (self.scene.kind.into(), self.scene.name.into());
        if let Some(pointer) = field.name.strip_suffix("/image") {
            let list = sdk::path::file_name(sdk::path::directory(pointer)).into();
            let index = sdk::path::file_name(pointer).parse().ok();
            return Container { kind, resource, list, index, ..Container::default() };
        }
        let index = if let Some(&Turn::Index(index)) = self.walk.at.0.last() { Some(index) } else { None };
        let name = self.text_of("name").unwrap_or_default().into();
        Container { kind, resource, list: self.scene.key.into(), index, name }
    }

    fn is_package(&self, field: &Field) -> bool {
        (self.scene.group, self.scene.key, field.name) == (shapes::PACKAGES.0, "spec", "package")
    }

    fn naming(&self, index: usize) -> Naming {
        let field = &self.fields[index];
        let is_selected =
            !self.walk.selected.is_empty() && self.walk.selected.contains(&self.location(index));
        if is_selected || self.is_of_container(field) || self.is_package(field) {
            return Naming::Certain;
        }
        if field.name.starts_with('/') && field.name.split('/').any(|key| shapes::CLOSED_KEYS.contains(&key))
        {
            return Naming::OtherThing;
        }
        let naming = match (Naming::of(field.name), Naming::of(self.scene.key)) {
            (Naming::Silent, _) if field.name == "name" && self.text_of("kind") == Some("DockerImage") => {
                Naming::Image
            }
            (Naming::Silent, above @ (Naming::Image | Naming::OtherImage))
                if matches!(field.name, "name" | "reference") =>
            {
                above
            }
            (Naming::Silent, Naming::Image | Naming::Mention) => {
                let is_label = field.name == "name" && self.text_of("image").is_some();
                if is_label || has_word(field.name, shapes::ABOUT_AN_IMAGE) {
                    Naming::Silent
                } else if ends_with_any(self.scene.key, &["image", "images"]) {
                    Naming::Listed
                } else {
                    Naming::Mention
                }
            }
            (Naming::Silent, Naming::OtherThing) if self.mapping.is_none() => Naming::OtherThing,
            (own, _) => own,
        };
        // `user:password` has the form of an image, so among secrets a mention in the name is too little.
        let is_secret = || sdk::secrets::is_secret_key(field.name);
        if matches!(naming, Naming::Mention | Naming::Listed)
            && is_secret()
            && !shapes::WELL_KNOWN.contains(&take_apart(field.text).0)
        {
            return Naming::Silent;
        }
        let is_of_machine =
            || [self.scene.kind, self.scene.key].iter().any(|name| has_word(name, shapes::OTHER_IMAGES));
        if matches!(naming, Naming::Image | Naming::Mention | Naming::Listed)
            && self.scene.values.is_none()
            && is_of_machine()
        {
            Naming::OtherImage
        } else {
            naming
        }
    }

    /// A text that is not the repository of a split reference.
    fn value(&mut self, index: usize) {
        let (field, naming) = (self.fields[index], self.naming(index));
        let Some(reference) = Reference::parse(field.text) else { return self.other_text(index, naming) };
        let is_of_container = self.is_of_container(&field);
        let container = is_of_container.then(|| Box::new(self.container(&field)));
        let mut written = Written { parts: Parts::whole(self.slot(index)), container, ..Written::default() };
        if self.is_package(&field) && split_host(reference.name).0.is_none() {
            written.parts.implied_registry = Some(shapes::PACKAGES.1);
        }
        let is_bare_item = field.name.is_empty() && naming != Naming::Certain;
        let is_whole = is_of_container || !naming.is_of_image() || is_bare_item;
        let has_parts = !is_whole && self.complete(index, reference, &mut written);
        let is_vouched_for = || {
            let is_beside_container = |key: &str| shapes::BESIDE_CONTAINERS.contains(&squeezed(key).as_str());
            let is_in_container = || {
                self.mapping
                    .iter()
                    .flat_map(|mapping| mapping.entries())
                    .any(|entry| is_beside_container(entry.key))
            };
            has_parts || (field.name == "image" && is_in_container())
        };
        match naming.judge(reference, is_vouched_for()) {
            Verdict::NoImage => return,
            verdict => written.is_doubtful = verdict == Verdict::Doubtful,
        }
        let is_name_alone = self.scene.is_watching || has_word(field.name, &["base"]);
        if is_name_alone && !has_parts && !written.is_doubtful && reference.tag.or(reference.digest).is_none()
        {
            return self.add(index, Shape::Names(self.slot(index)));
        }
        self.take_parts(&written.parts);
        self.add(index, Shape::Reference(written));
    }

    /// A text that is not a reference: a template, a document or a script.
    fn other_text(&mut self, index: usize, naming: Naming) {
        let field = self.fields[index];
        if matches!(naming, Naming::Certain | Naming::Image)
            && !field.text.contains('\n')
            && text::is_templated(field.text)
        {
            return self.templated(index, field.text);
        }
        if let Some(unfinished) = Reference::parse_unfinished(field.text)
            && matches!(naming, Naming::Certain | Naming::Image)
            && naming.judge(unfinished, false) == Verdict::Image
        {
            let (image, why) = (Some(Image::named(unfinished.name)), "its tag or digest is not valid");
            return self
                .add(index, Shape::Unclear { text: field.text.into(), image, cause: Cause::Invalid, why });
        }
        if is_meant_as_reference(field.text, naming) {
            let name = Some(take_apart(field.text.trim()).0).filter(|name| is_name(name));
            let (image, why) = (name.map(Image::named), "it is not a valid reference");
            return self
                .add(index, Shape::Unclear { text: field.text.into(), image, cause: Cause::Invalid, why });
        }
        if naming == Naming::OtherThing && !field.text.contains('\n') {
            return;
        }
        let (line, at) = (self.line(index), self.location(index));
        let Some(node) = field.node.filter(|_| field.frame.0.is_empty()) else {
            for (_, image) in text::mentions(field.text) {
                self.walk.source.places.push(Place::in_text(line, at.clone(), image));
            }
            return;
        };
        let as_values = is_values_name(field.name).then_some(None);
        let outer = std::mem::replace(&mut self.walk.at, at);
        self.walk.embedded(node, as_values, self.scene);
        self.walk.at = outer;
    }

    /// A variable alone, such as `$(IMAGE)`, only passes on an image that is written elsewhere.
    fn templated(&mut self, index: usize, text: &str) {
        let image = text::named_in_template(text);
        let after_variables = text.rsplit(['}', ')']).next().unwrap_or_default();
        let before_variables = text.split(['$', '{']).next().unwrap_or_default();
        let has_own_name =
            after_variables.contains('/') || before_variables.contains('/') || text.contains("}/");
        if (image.is_some() || has_own_name) && !text.contains("://") {
            self.add(
                index,
                Shape::Unclear { text: text.into(), image, cause: Cause::Templated, why: "it is templated" },
            );
        }
    }
}
