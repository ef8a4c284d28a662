//! The walk through a file's documents. It keeps track of what it is inside, and has each
//! collection's texts read together, since a reference may be split over them.

use foldhash::HashSet;
use sdk::select::contains_word;
use sdk::{annotations, path};
use yaml::{Embedded, Node, Step};

use super::field::Field;
use super::group::Group;
use super::links::{self, Located};
use super::location::{Location, Turn};
use super::overrides::Override;
use super::place::{Place, Shape};
use super::shapes::{self, Holds, Tool};
use super::source::Source;
use super::values::{GUARD, Layer};
use super::{text, values};

/// How often a string within a string is still read as YAML.
const DEEPEST_EMBEDDING: usize = 8;

/// What the walk is inside.
#[derive(Clone, Copy, Default)]
pub struct Scene<'s> {
    /// The nearest key.
    pub key: &'s str,
    /// The group, the kind and the name of the nearest resource.
    pub group: &'s str,
    pub kind: &'s str,
    pub name: &'s str,
    pub is_watching: bool,
    pub values: Option<Values<'s>>,
    /// With the place of its build in the source.
    tool: Option<(Tool, usize)>,
    lines: Lines,
    embeddings: usize,
}

#[derive(Clone, Copy)]
pub struct Values<'s> {
    /// How many turns lead to their top.
    pub depth: usize,
    /// The name of the HelmRelease that they are in.
    pub release: Option<&'s str>,
    /// The registry that a key above gives to the images which have none.
    pub registry: Option<&'s str>,
    /// `global.imageRegistry`, which charts put before an image's own.
    pub global_registry: Option<&'s str>,
}

/// How the lines of the current text are those of the file.
#[derive(Clone, Copy)]
enum Lines {
    After(usize),
    AllOn(usize),
}

impl Default for Lines {
    fn default() -> Self {
        Self::After(0)
    }
}

impl Scene<'_> {
    pub fn line_of(&self, node: Node) -> usize {
        match self.lines {
            Lines::After(before) => before + node.line(),
            Lines::AllOn(line) => line,
        }
    }

    /// The line of the file that holds a line of a string, counted from 0.
    pub fn line_within(&self, string: Node, line: usize) -> usize {
        match self.within(string).lines {
            Lines::After(before) => before + line + 1,
            Lines::AllOn(line) => line,
        }
    }

    fn within(&self, string: Node) -> Self {
        let keeps_lines = string.is_literal_block() && matches!(self.lines, Lines::After(_));
        let line = self.line_of(string);
        let lines = if keeps_lines { Lines::After(line) } else { Lines::AllOn(line) };
        Self { lines, embeddings: self.embeddings + 1, key: "", tool: None, ..*self }
    }
}

pub struct Walk<'w> {
    pub source: &'w mut Source,
    pub at: Location,
    /// The fields that a resourceSelector names.
    pub selected: &'w HashSet<Location>,
}

/// The group and kind of a resource.
pub fn kind_of<'a>(node: Node<'a>) -> Option<(&'a str, &'a str)> {
    let text = |key| node.entries().find(|entry| entry.key == key)?.value.text();
    let kind = text("kind")?;
    Some((path::directory(text("apiVersion")?), kind))
}

pub fn is_local(resource: Node) -> bool {
    let mark = resource.text_at(&["metadata", "annotations", annotations::LOCAL_CONFIG]);
    mark.is_ok_and(|mark| mark.is_some_and(|mark| !mark.eq_ignore_ascii_case("false")))
}

pub fn tool_of(group: &str, kind: &str) -> Option<Tool> {
    shapes::TOOLS.iter().find(|tool| (tool.0, tool.1) == (group, kind)).map(|tool| tool.2)
}

impl Walk<'_> {
    pub fn add(&mut self, line: usize, at: Location, shape: Shape) {
        self.source.places.push(Place { line, at, shape });
    }

    fn turning(&mut self, turn: Turn, visit: impl FnOnce(&mut Self)) {
        self.at.0.push(turn);
        visit(self);
        self.at.0.pop();
    }

    /// A resource, or any other data.
    pub fn object(&mut self, node: Node, scene: Scene) {
        let Some((group, kind)) = kind_of(node) else { return self.collection(node, scene, &[]) };
        let is_among = |kinds: &[(&str, &str)]| {
            kinds.iter().any(|listed| listed.0 == group && (listed.1 == kind || listed.1.is_empty()))
        };
        if is_among(shapes::CLOSED_KINDS) {
            return;
        }
        let is_watching = is_among(shapes::WATCHING_KINDS);
        let name = node.text_at(&["metadata", "name"]).ok().flatten().unwrap_or_default();
        let scene = Scene { key: "", group, kind, name, is_watching, values: None, tool: None, ..scene };
        let first = self.source.places.len();
        match tool_of(group, kind) {
            Some(tool) => self.tool_object(tool, node, scene),
            None => self.collection(node, scene, shapes::CLOSED_TOP_KEYS),
        }
        if kind == "Secret" {
            self.source.places[first..].iter_mut().for_each(Place::treat_as_secret);
        }
    }

    pub fn tool_object(&mut self, tool: Tool, node: Node, scene: Scene) {
        let (number, first) = (self.source.builds.len(), self.source.places.len());
        let (is_file, declared) = (self.at.0.len() == 1, self.source.declarations.len());
        let lines_before = scene.line_of(node).saturating_sub(node.line());
        let build = links::read(tool, &Located { node, at: self.at.clone(), lines_before }, self.source);
        // One in a string is a patch, or an example. It builds nothing by itself.
        if scene.embeddings > 0 {
            self.source.declarations.truncate(declared);
        }
        self.source.builds.push(if is_file { build } else { build.nested() });
        self.collection(node, Scene { tool: Some((tool, number)), ..scene }, shapes::CLOSED_TOP_KEYS);
        self.source.builds[number].places = first..self.source.places.len();
        let is_secret = |place: &&mut Place| matches!(place.at.0.get(self.at.0.len()), Some(Turn::Key(key)) if key == "secretGenerator");
        self.source.places[first..].iter_mut().filter(is_secret).for_each(Place::treat_as_secret);
    }

    /// The top of some Helm values.
    pub fn values(&mut self, node: Node, release: Option<&str>, scene: Scene) {
        if node.text().is_some() {
            return self.embedded(node, Some(release), scene);
        }
        let (registry, global_registry) = values::global_registries(node);
        let values = Values { depth: self.at.0.len(), release, registry, global_registry };
        let first = self.source.places.len();
        self.collection(node, Scene { key: "", values: Some(values), tool: None, ..scene }, &[]);
        self.source.layers.push(Layer {
            at: self.at.clone(),
            places: first..self.source.places.len(),
            global_registry: global_registry.map(Into::into),
            allows_other_images: node.text_at(&GUARD).ok().flatten().map(|text| text == "true"),
        });
    }

    /// Unless the string holds YAML or JSON, its images are only reported. `as_values` says that it holds
    /// Helm values, perhaps those of a HelmRelease.
    pub fn embedded(&mut self, string: Node, as_values: Option<Option<&str>>, scene: Scene) {
        let content = string.text().unwrap_or_default();
        if !text::may_hold_image(content.as_bytes()) {
            return;
        }
        let is_data = as_values.is_some()
            || content.trim_end().contains('\n')
            || content.contains(": ")
            || content.starts_with(['{', '[']);
        let embedded = (is_data && scene.embeddings < DEEPEST_EMBEDDING).then(|| Embedded::in_string(string));
        let Some(embedded) = embedded.flatten() else {
            for (line, image) in text::mentions(content) {
                self.source.places.push(Place::in_text(
                    scene.line_within(string, line),
                    self.at.clone(),
                    image,
                ));
            }
            return;
        };
        let scene = Scene { values: None, ..scene.within(string) };
        for (number, document) in embedded.documents().iter().enumerate() {
            self.turning(Turn::Document(number), |walk| match as_values {
                Some(release) if document.root().text().is_none() => {
                    walk.values(document.root(), release, scene)
                }
                _ => walk.object(document.root(), scene),
            });
        }
    }

    /// `read_keys` are passed over.
    fn collection(&mut self, node: Node, scene: Scene, read_keys: &[&str]) {
        if node.is_sequence() {
            return self.list(node, scene);
        }
        if scene.values.is_none() && values::has_hub(node) {
            return self.values(node, None, scene);
        }
        let is_open = |key: &str| !shapes::CLOSED_KEYS.contains(&key) && !read_keys.contains(&key);
        let mut fields = Vec::new();
        let mut children = Vec::new();
        for entry in node.entries().filter(|entry| is_open(entry.key)) {
            let holds = self.holds(entry.key, scene);
            match Field::of_scalar(entry.key, entry.value, (Step::Key(entry.key), None)) {
                Some(field) if holds.is_none() => fields.push(field),
                _ => children.push((entry, holds)),
            }
        }
        let shared = Group::read(self, &fields, Some(node), scene);
        let values = scene.values.map(|values| Values { registry: shared.or(values.registry), ..values });
        for (entry, holds) in children {
            let scene = Scene { key: key_of(entry.key, &fields), values, ..scene };
            self.turning(Turn::Key(entry.key.into()), |walk| match (holds, scene.tool) {
                (Some(Holds::Nothing), _) => {}
                (Some(Holds::Overrides), Some((_, build))) => walk.overrides(entry.value, build, scene),
                (Some(Holds::Values), Some((_, build))) => {
                    let release = walk.source.builds[build].release.clone();
                    walk.values(entry.value, release.as_deref(), scene);
                }
                _ => walk.collection(entry.value, scene, &[]),
            });
        }
    }

    fn list(&mut self, node: Node, scene: Scene) {
        let (mut fields, mut previous) = (Vec::new(), "");
        for (index, item) in node.items().enumerate() {
            if let Some(field) = Field::of_item(index, item, previous) {
                fields.push(field);
            } else if let Some((field, key)) = Field::of_named_item(index, item) {
                fields.push(field);
                let read_keys = [key, "name", "path"];
                self.turning(Turn::Index(index), |walk| walk.collection(item, scene, &read_keys));
            } else {
                self.turning(Turn::Index(index), |walk| walk.object(item, scene));
            }
            previous = item.text().unwrap_or_default();
        }
        Group::read(self, &fields, None, scene);
    }

    /// What the current tool keeps under `key` here.
    fn holds(&self, key: &str, scene: Scene) -> Option<Holds> {
        let leads_here = |keys: &[&str]| {
            let above = self
                .at
                .0
                .iter()
                .rev()
                .filter_map(|turn| if let Turn::Key(key) = turn { Some(key.as_str()) } else { None });
            std::iter::once(key).chain(above).take(keys.len()).eq(keys.iter().rev().copied())
        };
        scene.tool?.0.fields().iter().find(|(keys, _)| leads_here(keys)).map(|(_, holds)| *holds)
    }

    fn overrides(&mut self, node: Node, build: usize, scene: Scene) {
        let items = node.items().enumerate().map(|(index, item)| (self.at.with(&[Step::Index(index)]), item));
        let alone = node.is_mapping().then(|| (self.at.clone(), node));
        for (at, item) in items.chain(alone).collect::<Vec<_>>() {
            if let Some(entry) = Override::read(item) {
                self.source.builds[build].overrides.push(self.source.places.len());
                self.add(scene.line_of(item), at, Shape::Override(Box::new(entry)));
            }
        }
    }
}

/// The key that a child stands under. For the `value` of a JSON patch it is the last in its path, and
/// for an item's `value` the item's name.
fn key_of<'a>(key: &'a str, siblings: &[Field<'a>]) -> &'a str {
    if key != "value" {
        return key;
    }
    let Some(named) = siblings.iter().find(|field| matches!(field.name, "path" | "name")) else { return key };
    let is_key = |part: &&str| *part != "-" && part.parse::<usize>().is_err();
    named.text.rsplit('/').find(is_key).unwrap_or(key)
}

/// Whether the name is that of a file of Helm values.
pub fn is_values_name(name: &str) -> bool {
    let is_yaml = |(_, ending): (_, &str)| ["yaml", "yml"].iter().any(|own| ending.eq_ignore_ascii_case(own));
    contains_word(name, "values") && name.rsplit_once('.').is_some_and(is_yaml)
}
