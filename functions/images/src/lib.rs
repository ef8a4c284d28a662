//! `kweave-images`: rewrites the image references in the selected fields.

mod config;
mod reference;
mod rules;
mod split;

use sdk::select::{
    self, Field, FieldRules, Fields, KindPaths, PathList, Selection, Target, skaffold, workloads,
};
use sdk::{Config, Finding, Flag, Function, Host, Report, Resource, Resources, Result};
use yaml::{Change, Node, Step};

use self::config::ImagesSpec;
pub use self::reference::Reference;
use self::rules::{Fault, Rules};
use self::split::SplitReference;

static FIELDS: FieldRules = FieldRules {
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

pub struct Images {
    rules: Rules,
    selection: Selection,
    is_strict: bool,
}

impl Function for Images {
    const NAME: &'static str = "images";
    const MANUAL: &'static str = include_str!("../README.md");
    const FLAGS: &'static [Flag] = &[config::BUILDS, skaffold::PROFILE];

    fn schema() -> serde_json::Value {
        sdk::schema_of::<ImagesSpec>("Images")
    }

    fn configure(config: &Config, report: &mut Report) -> Result<Self> {
        let spec = ImagesSpec::read(config, report)?;
        let (rules, faults) = Rules::new(spec.images, &spec.registries, spec.keep_digests);
        let located = |fault: Fault| config.error_at("Images", &fault.field, fault.message);
        Finding::refuse_config(faults.into_iter().map(located))?;
        Ok(Self { rules, selection: spec.resource_selector.select(&FIELDS, None), is_strict: spec.strict })
    }

    fn is_strict(&self) -> bool {
        self.is_strict
    }

    fn run(&self, resources: &mut Resources, _: &Host, report: &mut Report) -> Result<()> {
        resources.edit(report, |resource, report| {
            let fields = self.selection.fields_of(resource);
            fields.edit(resource, |field| self.visit(field, resource, &fields, report))
        });
        for name in self.rules.unmatched() {
            report.add(Finding::warning(format!(
                "the rule for {name:?} matched no image; check its name and the resourceSelector"
            )));
        }
        Ok(())
    }
}

/// How sure it is that a field holds an image. Almost any word is a valid reference.
#[derive(Clone, Copy, PartialEq)]
enum Certainty {
    Selected,
    /// A selected word of a command line, such as `serve` or `--log=info`.
    Argument,
    Unselected,
}

/// What would become of a field.
struct Rewrite {
    old: String,
    new: String,
    change: Change<'static>,
}

impl Images {
    fn visit(
        &self,
        field: &Field,
        resource: &Resource,
        fields: &Fields,
        report: &mut Report,
    ) -> yaml::Result<Option<Change<'static>>> {
        let Some(node) = field.node.filter(|_| field.is_selected || is_called_image(field)) else {
            return Ok(None);
        };
        if !field.is_selected {
            if let Ok(Some(missed)) = self.rewrite(node, Certainty::Unselected) {
                report.add(unreached(resource, fields, field, &missed.old));
            }
            return Ok(None);
        }
        let certainty = match field.path {
            [.., Step::Key("args" | "command"), Step::Index(_)] if !is_called_image(field) => {
                Certainty::Argument
            }
            _ => Certainty::Selected,
        };
        Ok(self.rewrite(node, certainty)?.map(|rewrite| {
            report.edit(resource, field.path.iter().copied(), Some(&rewrite.old), Some(&rewrite.new));
            rewrite.change
        }))
    }

    fn rewrite(&self, node: Node, certainty: Certainty) -> yaml::Result<Option<Rewrite>> {
        let new_for = |text: &str| {
            let Some(reference) = Reference::parse(text) else {
                let artifact = reference::without_capitals(text);
                let artifact =
                    Reference::parse(&artifact).filter(|artifact| self.rules.renames(*artifact))?;
                return self.rules.rewrite(artifact, certainty != Certainty::Unselected);
            };
            let is_image = match certainty {
                Certainty::Selected => true,
                Certainty::Argument if !reference.is_bare() => true,
                Certainty::Argument | Certainty::Unselected => self.rules.has_rule_for(reference),
            };
            is_image.then(|| self.rules.rewrite(reference, certainty != Certainty::Unselected))?
        };
        if let Some(text) = node.text_if_string() {
            let flag = text.split_once('=').filter(|_| text.starts_with('-'));
            let old = flag.map_or(text, |(_, value)| value).trim_end_matches('\n');
            let (before, after) = text.split_at(flag.map_or(0, |(flag, _)| flag.len() + 1));
            let rewrite = |new: String| Rewrite {
                old: old.into(),
                change: Change::set([before, &new, &after[old.len()..]].concat()),
                new,
            };
            return Ok(new_for(old).map(rewrite));
        }
        if let Some(volume) = node.get("reference")?.filter(|reference| !reference.is_mapping()) {
            let rewrite = self.rewrite(volume, certainty)?;
            return Ok(
                rewrite.map(|rewrite| Rewrite { change: rewrite.change.at(&["reference"]), ..rewrite })
            );
        }
        Ok(SplitReference::read(node)?.and_then(|split| {
            let old = split.joined();
            let new = new_for(&old)?;
            Some(Rewrite { change: split.change_to(Reference::parse(&new)?)?, old, new })
        }))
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
