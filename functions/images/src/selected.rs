//! The function without `discover`: only the fields that a resourceSelector selects, one resource at a time.

mod split;

use sdk::select::{self, Field, FieldRules, Fields, KindPaths, PathList, Selection, Target, workloads};
use sdk::{Context, Finding, Report, Resource, Result, Severity};
use yaml::{Change, Node, Step};

use self::split::SplitReference;
use crate::discovery::{self, Edit, Naming, Verdict};
use crate::image::{Image, Rewrite};
use crate::policy::Policy;
use crate::reference::{self, Reference};
use crate::rules::Rules;

pub static FIELDS: FieldRules = FieldRules {
    list: PathList::Image,
    everywhere: &["image"],
    is_lookalike: |path| select::holds_labels(&path[..path.len() - 1]),
    target: Target::Values,
    allowed: &[
        KindPaths { kinds: workloads::COMMON, paths: &[".*"] },
        KindPaths { kinds: workloads::CONFLUENT, paths: &[".spec.image.application", ".spec.image.init"] },
    ],
    denied: &[],
};

pub struct Selected<'f> {
    pub rules: &'f Rules,
    pub policy: &'f Policy,
    pub selection: &'f Selection,
}

/// How sure it is that a field holds an image. Almost any word is a valid reference.
#[derive(Clone, Copy, PartialEq)]
enum Certainty {
    Selected,
    /// A selected word of a command line, such as `serve` or `--log=info`.
    Argument,
    Unselected(Naming),
}

/// The reference in a string, and what surrounds it there: `--flag=`, or a block's last line break.
fn framed(text: &str) -> (&str, &str, &str) {
    let equals = if text.starts_with('-') { text.find('=') } else { None };
    let (before, rest) = text.split_at(equals.map_or(0, |at| at + 1));
    let reference = rest.trim_end_matches('\n');
    (before, reference, &rest[reference.len()..])
}

impl Selected<'_> {
    pub fn edit(&self, resource: &Resource, report: &mut Report) -> Result<Option<Resource>> {
        let fields = self.selection.fields_of(resource);
        // A split reference changes keys beside the visited field, so those edits are made afterwards.
        let mut split_edits = Vec::new();
        let edited =
            fields.edit(resource, |field| self.visit(field, resource, fields, &mut split_edits, report))?;
        if split_edits.is_empty() {
            return Ok(edited);
        }
        let edited = edited.as_ref().unwrap_or(resource);
        let change =
            discovery::change(edited.root(), &split_edits.iter().collect::<Vec<_>>(), 0).on(resource)?;
        change.map(|change| edited.edited(&change)).transpose()
    }

    fn visit(
        &self,
        field: &Field,
        resource: &Resource,
        fields: &Fields,
        split_edits: &mut Vec<Edit>,
        report: &mut Report,
    ) -> yaml::Result<Option<Change<'static>>> {
        let Some(node) = field.node.filter(|_| field.is_selected || is_called_image(field)) else {
            return Ok(None);
        };
        let certainty = match field.path {
            _ if !field.is_selected => Certainty::Unselected(naming(field)),
            [.., Step::Key("args" | "command"), Step::Index(_)] if !is_called_image(field) => {
                Certainty::Argument
            }
            _ => Certainty::Selected,
        };
        let split = match SplitReference::read(field, node) {
            Err(_) if !field.is_selected => None,
            split => split?,
        };
        let (before, old, after) = match (&split, node.text_if_string()) {
            (Some(split), _) => ("", split.text(), ""),
            (None, Some(text)) => framed(text),
            (None, None) => return Ok(None),
        };
        let new = self.new_text(old, certainty);
        if !field.is_selected {
            // kweave's own configs, such as a Merge with inline sources, reach no cluster.
            if new.is_some() && resource.identity().group() != sdk::GROUP {
                report.add(unreached(resource, fields, field, old));
            }
            return Ok(None);
        }
        if let Some(breach) = self.breach(new.as_deref().unwrap_or(old), split.as_ref(), certainty) {
            let mut finding = field.warning(breach, resource);
            finding.set_severity(Severity::Error);
            report.add(finding);
        }
        let Some(new) = new else { return Ok(None) };
        let change = match split.as_ref().map(|split| split.edits(&new)) {
            None => Some(Change::set([before, &new, after].concat())),
            Some(Ok(edits)) => {
                if edits.is_empty() {
                    return Ok(None);
                }
                split_edits.extend(edits);
                None
            }
            Some(Err(why)) => {
                report.add(field.warning(format!("{old} is left as it is, because {why}"), resource));
                return Ok(None);
            }
        };
        report.edit(resource, field.path.iter().copied(), Some(old), Some(&new));
        Ok(change)
    }

    fn new_text(&self, old: &str, certainty: Certainty) -> Option<String> {
        let is_selected = !matches!(certainty, Certainty::Unselected(_));
        let Some(reference) = Reference::parse(old) else {
            if let Some(unfinished) =
                Reference::parse_unfinished(old).filter(|_| certainty == Certainty::Selected)
            {
                return self
                    .rules
                    .has_rule_for(unfinished)
                    .then(|| self.rules.new_text(unfinished, is_selected))?;
            }
            let artifact = reference::without_capitals(old);
            let artifact = Reference::parse(&artifact).filter(|artifact| self.rules.renames(*artifact))?;
            return self.rules.new_text(artifact, is_selected);
        };
        let is_image = match certainty {
            Certainty::Selected => true,
            Certainty::Argument => !reference.is_bare() || self.rules.has_rule_for(reference),
            Certainty::Unselected(naming) => {
                self.rules.has_rule_for(reference)
                    || (self.rules.is_sweeping() && naming.judge(reference, false) == Verdict::Image)
            }
        };
        is_image.then(|| self.rules.new_text(reference, is_selected))?
    }

    fn breach(&self, text: &str, split: Option<&SplitReference>, certainty: Certainty) -> Option<String> {
        if self.policy.is_empty() {
            return None;
        }
        let reference = Reference::parse(text)
            .filter(|reference| certainty == Certainty::Selected || !reference.is_bare())?;
        let image = Image::from(reference);
        // A chart gives the tag that its values leave out.
        let is_left_to_chart = split.is_some() && reference.tag.or(reference.digest).is_none();
        let image = if is_left_to_chart { Image::named(&image.name) } else { image };
        self.policy.breach(&image).filter(|_| Naming::Certain.judge(reference, true) == Verdict::Image)
    }
}

/// What the key, env name or flag of a field that [`is_called_image`] says of it.
fn naming(field: &Field) -> Naming {
    let text = field.node.and_then(Node::text).unwrap_or_default();
    match field.path {
        [.., Step::Key("value")] => Naming::of(env_name(field).unwrap_or_default()),
        [.., Step::Key(key)] => Naming::of(key),
        _ if text.starts_with('-') => Naming::of(framed(text).0),
        _ => Naming::Mention,
    }
}

fn mentions_image(text: &str) -> bool {
    select::contains_word(text, "image")
}

/// Whether the field's key, env name or flag contains `image`.
fn is_called_image(field: &Field) -> bool {
    let is_image_flag =
        |text: &str| text.starts_with('-') && mentions_image(text.split('=').next().unwrap_or(text));
    match field.path {
        [.., Step::Key("value")] => env_name(field).is_some_and(mentions_image),
        [parent @ .., Step::Key(key)] => mentions_image(key) && !select::holds_labels(parent),
        [.., Step::Key(key), Step::Index(_)] if mentions_image(key) => true,
        _ => {
            let is_after_flag = || {
                field
                    .previous
                    .and_then(Node::text)
                    .is_some_and(|flag| is_image_flag(flag) && !flag.contains('='))
            };
            field.node.and_then(Node::text).is_some_and(|text| is_image_flag(text) || is_after_flag())
        }
    }
}

fn env_name<'a>(field: &Field<'_, 'a>) -> Option<&'a str> {
    field.ancestors.last()?.text_at(&["name"]).ok()?
}

/// The warning for a rule's image in a field that is not selected, with the entry that would
/// select it.
fn unreached(resource: &Resource, fields: &Fields, field: &Field, image: &str) -> Finding {
    let dotted = |steps: &[Step]| -> String {
        steps
            .iter()
            .filter_map(|step| if let Step::Key(key) = step { Some(format!(".{key}")) } else { None })
            .collect()
    };
    let name = (field.path.last() == Some(&Step::Key("value"))).then(|| env_name(field)).flatten();
    let path = match (field.path, name) {
        ([.., Step::Key(list), Step::Index(_), Step::Key("value")], Some(name)) => {
            format!("$..{list}[?(@.name == '{name}')].value")
        }
        ([.., Step::Key("args" | "command"), Step::Index(index)], _) => {
            format!("{}[{index}]", dotted(field.path))
        }
        _ => dotted(field.path),
    };
    let paths: Vec<_> = fields.allowed_paths().chain([path.as_str()]).collect();
    let entry = format!("{{groupKind: {}, image: {paths:?}}}", resource.identity().group_kind());
    let advice = format!("to reach it, add {entry} to resourceSelector.allow");
    field.warning(format!("{image} is left as it is, because this field is not selected; {advice}"), resource)
}
