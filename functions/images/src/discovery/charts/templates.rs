//! What a chart's templates say about its values. They are read line by line, and never rendered.

use compact_str::CompactString;

use crate::discovery::naming::squeezed;
use crate::discovery::notes::Cause;
use crate::discovery::place::{Place, Shape, values_path};
use crate::discovery::{shapes, text};
use crate::image::Image;

/// What one line shows about the reference at some path of the values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Usage {
    /// Its tag is `appVersion` unless it is set.
    DefaultTag,
    /// Its repository is followed by more of the name.
    Prefix,
    /// Its repository begins an `image:`, with no registry before it.
    FirstInImage,
    /// Its repository is used in any other way.
    Otherwise,
    /// Its name follows a slash, so something else says where it is pulled from.
    AfterSlash,
    /// Its name is also written out with no slash before it.
    AfterNoSlash,
    /// Its own registry wins over the global one.
    OwnRegistry,
    /// Its tag is also something else, such as a label.
    TagElsewhere,
}

#[derive(Clone, Debug, Default)]
pub struct Templates {
    /// The images that they spell out.
    pub fixed_images: Vec<Image>,
    usages: Vec<(CompactString, Usage)>,
    /// The named templates that give a tag alone, each with its reference's path.
    tag_helpers: Vec<(String, CompactString)>,
    /// The named templates that are included where no image stands.
    included_elsewhere: Vec<String>,
}

/// A `.Values.a.b` in a line.
struct Value<'l> {
    before: &'l str,
    /// Squeezed.
    path: CompactString,
    after: &'l str,
}

fn values_in(line: &str) -> impl Iterator<Item = Value<'_>> {
    line.match_indices(".Values.").map(|(at, opening)| {
        let rest = &line[at + opening.len()..];
        let end = rest.find(|letter: char| !letter.is_ascii_alphanumeric() && !"._".contains(letter));
        let (path, after) = rest.split_at(end.unwrap_or(rest.len()));
        Value { before: &line[..at], path: squeezed(path), after }
    })
}

/// Whether a value after this start of a line begins an `image:`, as it is.
fn opens_image(before: &str) -> bool {
    let opening = before.trim_start_matches([' ', '-']).strip_prefix("image:");
    opening.is_some_and(|opening| opening.trim_matches([' ', '"', '\'', '-', '$']) == "{{")
}

/// Whether a slash stands before the action that `before` ends in. `None` if the action only tests the value.
fn follows_slash(before: &str) -> Option<bool> {
    let (text, action) = before.rsplit_once("{{")?;
    let action = action.trim_start_matches([' ', '-']);
    (!action.starts_with("if ") && !action.starts_with("else ")).then(|| text.ends_with('/'))
}

/// The quoted word after each `keyword`, as in `include "web.tag"`.
fn names_after<'l>(line: &'l str, keyword: &'l str) -> impl Iterator<Item = &'l str> {
    line.split(keyword).skip(1).filter_map(|rest| rest.trim_start().strip_prefix('"')?.split('"').next())
}

/// Whether a line that has a tag in it needs the tag alone, so that a digest after it would do harm.
fn needs_bare_tag(line: &str) -> bool {
    let key = line.split("{{").next().and_then(|start| start.split_once(':')).map(|(key, _)| key);
    let is_other_field = key.is_some_and(|key| !squeezed(key).ends_with("image"));
    let is_whole_image = line.contains("}}:{{") || line.contains("%s:%s") || line.contains(".repo");
    let handles_digest = line.contains('@');
    !handles_digest && (line.contains("semver") || (is_other_field && !is_whole_image))
}

/// The reference whose own registry the line prefers to a global one.
fn prefers_own_registry(line: &str) -> Option<CompactString> {
    let registries: Vec<_> =
        values_in(line).map(|value| value.path).filter(|path| path.ends_with("registry")).collect();
    let [first, second] = &registries[..] else { return None };
    // `default A B` prefers B, while `A | default B`, `coalesce A B` and `or A B` prefer A.
    let prefers_second = line.split(".Values.").next()?.trim_end_matches([' ', '$']).ends_with("default");
    let (preferred, other) = if prefers_second { (second, first) } else { (first, second) };
    let is_choice = ["default", "coalesce", "or "].iter().any(|word| line.contains(word));
    let own = preferred.strip_suffix("registry").filter(|own| !own.starts_with("global"))?;
    (is_choice && other.starts_with("global")).then(|| values_path(own))
}

impl Templates {
    pub fn of(template: &str) -> Self {
        // The descriptions in a CRD give images as examples.
        let documents =
            template.split("\n---").filter(|text| !text.contains("\nkind: CustomResourceDefinition"));
        let fixed_images = documents.flat_map(text::mentions).map(|(_, image)| image).collect();
        let (mut templates, mut helper) = (Self { fixed_images, ..Self::default() }, None);
        for line in template.lines().filter(|line| line.contains("{{")) {
            helper = names_after(line, "define ").next().or(helper);
            let included = names_after(line, "include ").chain(names_after(line, "template "));
            templates.included_elsewhere.extend(included.filter(|_| needs_bare_tag(line)).map(Into::into));
            if line.contains(".Values.") {
                templates.read_line(line, helper);
            }
        }
        templates
    }

    /// `helper` is the named template that the line is in.
    fn read_line(&mut self, line: &str, helper: Option<&str>) {
        let has_plain_default = line.contains("default")
            && line.contains("Chart.AppVersion")
            && !line.contains("v%s")
            && !line.contains(":v{{");
        self.usages.extend(prefers_own_registry(line).map(|path| (path, Usage::OwnRegistry)));
        for Value { before, path, after } in values_in(line) {
            let mut note = |image: &str, usage| self.usages.push((values_path(image), usage));
            if let Some(image) = path.strip_suffix("tag") {
                if has_plain_default && line.contains("image") {
                    note(image, Usage::DefaultTag);
                }
                if needs_bare_tag(line) {
                    note(image, Usage::TagElsewhere);
                }
                if let Some(helper) = helper.filter(|name| !squeezed(name).ends_with("image"))
                    && !line.contains(['@', ':'])
                {
                    self.tag_helpers.push((helper.into(), values_path(image)));
                }
            }
            let of_repository = shapes::REPOSITORY.iter().find_map(|word| path.strip_suffix(word));
            let is_before_slash = after.trim_start_matches([' ', '-']).starts_with("}}/");
            let of_name = path.strip_suffix("name").filter(|image| image.ends_with("image"));
            if let Some(image) = of_repository.or(of_name).or(path.ends_with("image").then_some(&path))
                && !is_before_slash
                && let Some(follows) = follows_slash(before)
            {
                note(image, if follows { Usage::AfterSlash } else { Usage::AfterNoSlash });
            }
            match of_repository {
                Some(image) => {
                    if is_before_slash {
                        note(image, Usage::Prefix);
                    }
                    note(image, if opens_image(before) { Usage::FirstInImage } else { Usage::Otherwise });
                }
                None if path.ends_with("image") => note(&path, Usage::Otherwise),
                None => {}
            }
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.fixed_images.extend_from_slice(&other.fixed_images);
        self.usages.extend_from_slice(&other.usages);
        self.tag_helpers.extend_from_slice(&other.tag_helpers);
        self.included_elsewhere.extend_from_slice(&other.included_elsewhere);
    }

    /// Relates the templates, once all of a chart's have been added.
    pub fn finish(&mut self) {
        let misused = self.tag_helpers.iter().filter(|(name, _)| self.included_elsewhere.contains(name));
        self.usages.extend(misused.map(|(_, path)| (path.clone(), Usage::TagElsewhere)));
        self.usages.sort_unstable();
        self.fixed_images.sort_unstable();
        self.fixed_images.dedup();
    }

    /// Adds to a place in the chart's own values what the templates tell of it.
    pub fn explain(&self, place: &mut Place, app_version: Option<&str>) {
        let Shape::Reference(written) = &mut place.shape else { return };
        let Some(values) = &written.in_values else { return };
        let has = |usage| self.usages.binary_search(&(values.path.clone(), usage)).is_ok();
        let parts = &mut written.parts;
        if has(Usage::DefaultTag) {
            parts.default_tag = app_version.map(Into::into);
        }
        parts.needs_bare_tag = has(Usage::TagElsewhere);
        let has_own_registry = parts.slots.registry.as_ref().is_some_and(|slot| !slot.text.is_empty());
        if (has(Usage::FirstInImage) && !has(Usage::Otherwise))
            || (has(Usage::OwnRegistry) && has_own_registry)
        {
            parts.ignore_shared_registry();
        }
        let is_begun = has_own_registry || parts.shared_registry.is_some() || parts.slots.last_name.is_some();
        if has(Usage::AfterSlash) && !has(Usage::AfterNoSlash) && !is_begun && !parts.repository().is_empty()
        {
            let why = "its chart's templates put something before this name";
            let text = parts.name();
            place.shape = Shape::Unclear { text, image: None, cause: Cause::Templated, why };
            return;
        }
        let slots = &mut parts.slots;
        if has(Usage::Prefix)
            && slots.last_name.is_none()
            && slots.registry.is_none()
            && let Some(repository) = slots.repository.take()
        {
            place.shape = Shape::Prefix(*repository);
        }
    }
}
