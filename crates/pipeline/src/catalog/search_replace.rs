//! `search-replace`: finds fields by their paths and values, and gives them a value or a comment.

use regex_lite::Regex;
use sdk::{Context, Finding, Report, Resource, Result, Severity, typing};
use yaml::{Change, FieldPath, Node, Scalar, Step, Value};

use super::{comments, data_of, is_own_config, patterns};

const KEYS: [&str; 6] = ["by-path", "by-value", "by-value-regex", "put-value", "put-comment", "by-file-path"];

struct Search {
    path: Option<String>,
    value: Option<String>,
    regex: Option<Regex>,
    files: Option<Regex>,
    new_value: Option<String>,
    comment: Option<String>,
}

/// The image would also rewrite what it searches for, in its config or in the Kptfile. That is left alone.
pub fn run(
    config: &Resource,
    knows_files: bool,
    mut resources: Vec<&mut Resource>,
    report: &mut Report,
) -> Result<()> {
    let search = Search::read(config, knows_files).on(config)?;
    resources.retain(|resource| {
        !is_own_config(resource, config)
            && search.files.as_ref().is_none_or(|glob| glob.is_match(resource.file()))
    });
    report.map(resources, |resource, report| search.edit(resource, report));
    Ok(())
}

impl Search {
    fn read(config: &Resource, knows_files: bool) -> Result<Self> {
        let (pairs, known) = (data_of(config)?, &KEYS[..KEYS.len() - usize::from(!knows_files)]);
        if let Some((key, _)) = pairs.iter().find(|(key, _)| !known.contains(&key.as_str())) {
            return Err(yaml::unknown_name("matcher", key, known).into());
        }
        let [path, value, regex, new_value, comment, files] = KEYS.map(|key| {
            pairs.iter().find(|pair| pair.0 == key && !pair.1.is_empty()).map(|pair| pair.1.clone())
        });
        if value.is_some() && regex.is_some() {
            return Err(Finding::error("it has both by-value and by-value-regex; keep one"));
        }
        if !knows_files && path.is_none() && value.is_none() && regex.is_none() {
            return Err(Finding::error("it searches for nothing; add by-path, by-value or by-value-regex"));
        }
        let regex = regex.map(|regex| Regex::new(&regex)).transpose();
        let regex = regex.map_err(|error| format!("by-value-regex is not a regular expression: {error}"))?;
        let files = files.map(|glob| patterns::for_files(&glob)).transpose();
        let files = files.map_err(|error| format!("by-file-path is not a pattern: {error}"))?;
        Ok(Self { path, value, regex, files, new_value, comment })
    }

    fn edit(&self, resource: &mut Resource, report: &mut Report) -> Result<()> {
        let is_kptfile = resource.identity().is_kptfile();
        let is_spared = |path: &[Step]| is_kptfile && path[0] == Step::Key("pipeline");
        if let Some((keys, text)) = self.field_to_create() {
            // A Kptfile with a field that kpt does not know would not render again.
            if !is_kptfile || keys[0] == "metadata" {
                put_at(&keys, text, resource, report)?;
            }
            return Ok(());
        }
        if let Some(comment) = &self.comment {
            comments::put(resource, &|path, node| match node.text_even_if_null() {
                _ if is_spared(path) => Ok(None),
                Some(text) if self.matches(path, text) => {
                    self.resolved(comment, text).map(Some).map_err(|fault| node.error(fault))
                }
                Some(_) => Ok(None),
                None => {
                    let is_named = self.path.as_ref().is_some_and(|by| patterns::matches_field(by, path));
                    Ok((is_named && !node.is_empty()).then(|| comment.clone()))
                }
            })?;
        }
        let change = each_scalar(resource.root(), &mut Vec::new(), &mut |path, node, text| {
            if is_spared(path) || !self.matches(path, text) {
                return Ok(None);
            }
            let Some(template) = &self.new_value else {
                if self.comment.is_none() {
                    let found = Finding::new(Severity::Info, format!("it holds {text:?}"));
                    report.add(found.or_at(FieldPath(path), node).on(resource));
                }
                return Ok(None);
            };
            let new = self.settled(template, path, text).map_err(|fault| node.error(fault))?;
            Ok(set(Some(node), path, &new, resource, report))
        });
        if let Some(change) = change.on(resource)? {
            *resource = resource.rewritten(&change)?;
        }
        Ok(())
    }

    /// With only a plain path and a value to put there, the field is made where it is missing.
    fn field_to_create(&self) -> Option<(Vec<&str>, &str)> {
        let keys: Vec<_> = self.path.as_ref()?.split('.').collect();
        let is_plain = keys.iter().all(|key| !key.is_empty() && !key.contains(['*', '[']));
        (is_plain && self.value.is_none() && self.regex.is_none()).then_some((keys, self.new_value.as_ref()?))
    }

    fn matches(&self, path: &[Step], text: &str) -> bool {
        (self.path.is_some() || self.value.is_some() || self.regex.is_some())
            && self.value.as_ref().is_none_or(|value| value == text)
            && self.regex.as_ref().is_none_or(|regex| regex.is_match(text))
            && self.path.as_ref().is_none_or(|pattern| patterns::matches_field(pattern, path))
    }

    /// `template` with `${1}` and so on filled in from what the regular expression captures of `text`.
    fn resolved(&self, template: &str, text: &str) -> std::result::Result<String, String> {
        let Some(captures) = self.regex.as_ref().and_then(|regex| regex.captures(text)) else {
            return Ok(template.into());
        };
        let mut resolved = String::new();
        for (literal, group) in pieces(template) {
            resolved += literal;
            match group {
                Some(number) if (1..captures.len()).contains(&number) => {
                    resolved += captures.get(number).map_or("", |found| found.as_str());
                }
                Some(number) => return Err(format!("by-value-regex has no group for ${{{number}}}")),
                None => {}
            }
        }
        Ok(resolved)
    }

    /// The new text of a field that matches. With `(.*)` and `prod-${1}` the image adds a prefix at every
    /// run. A text that would go on changing so, and has the form of a result, is done.
    fn settled(&self, template: &str, path: &[Step], text: &str) -> std::result::Result<String, String> {
        let replaced = |text: &str| {
            if self.matches(path, text) { self.resolved(template, text) } else { Ok(text.into()) }
        };
        let step = |text: &str| -> std::result::Result<String, String> {
            let once = replaced(text)?;
            let is_done = replaced(&once)? != once && has_form_of(template, text);
            Ok(if is_done { text.into() } else { once })
        };
        let new = step(text)?;
        if step(&new)? != new {
            return Err(
                "by-value-regex matches the new value too, so the next run would change it again; narrow it"
                    .into(),
            );
        }
        Ok(new)
    }
}

/// Each run of plain text in a template, and the number of the group that follows it.
fn pieces(template: &str) -> Vec<(&str, Option<usize>)> {
    let (mut pieces, mut start) = (Vec::new(), 0);
    for (place, _) in template.match_indices("${") {
        let Some((digits, _)) = template[place + 2..].split_once('}') else { break };
        if let Ok(number) = digits.parse() {
            pieces.push((&template[start..place], Some(number)));
            start = place + digits.len() + 3;
        }
    }
    pieces.push((&template[start..], None));
    pieces
}

/// Whether `text` has the template's plain text around its groups. Without any, nothing tells a result.
fn has_form_of(template: &str, text: &str) -> bool {
    let literals: Vec<_> = pieces(template).iter().map(|(literal, _)| regex_lite::escape(literal)).collect();
    literals.iter().any(|literal| !literal.is_empty())
        && Regex::new(&format!("(?s)^{}$", literals.join(".*"))).is_ok_and(|form| form.is_match(text))
}

type Outcome<'a> = yaml::Result<Option<Change<'a>>>;

fn each_scalar<'a>(
    node: Node<'a>,
    path: &mut Vec<Step<'a>>,
    visit: &mut impl FnMut(&[Step], Node, &str) -> Outcome<'static>,
) -> Outcome<'a> {
    if let Some(text) = node.text_even_if_null() {
        return visit(path, node, text);
    }
    Change::of_children(node, |step, child| {
        path.push(step);
        let change = each_scalar(child, path, visit);
        path.pop();
        change.map_err(|error| error.under(step))
    })
}

/// A number among the `keys` is an index. A list gains no item.
fn put_at(keys: &[&str], text: &str, resource: &mut Resource, report: &mut Report) -> Result<()> {
    let (mut node, mut path) = (Some(resource.root()), Vec::new());
    for (place, key) in keys.iter().enumerate() {
        let step = key.parse().ok().filter(|_| place + 1 < keys.len()).map_or(Step::Key(key), Step::Index);
        node = node.and_then(|node| node.follow(&[step]));
        if node.is_none() && matches!(step, Step::Index(_)) {
            return Ok(());
        }
        path.push(step);
    }
    if let Some(change) = set(node, &path, text, resource, report) {
        *resource = resource.rewritten(&change.along(&path))?;
    }
    Ok(())
}

/// As under the image, a field in quotes stays a string, and any other is what its new text spells.
fn set(
    old: Option<Node>,
    path: &[Step],
    text: &str,
    resource: &Resource,
    report: &mut Report,
) -> Option<Change<'static>> {
    let is_quoted = old.is_some_and(|old| old.text().is_some() && !old.is_plain());
    let value = match Scalar::of_plain(text) {
        Scalar::String(_) => Value::from(text.to_owned()),
        _ if is_quoted || text.is_empty() => Value::from(text.to_owned()),
        _ => Value::Literal(text.to_owned().into()),
    };
    if old.is_some_and(|old| typing::is_same(old, &value) && old.text_even_if_null() == Some(text)) {
        return None;
    }
    report.edit(resource, path.iter().copied(), old.and_then(Node::text), Some(text));
    Some(Change::Set(value))
}
