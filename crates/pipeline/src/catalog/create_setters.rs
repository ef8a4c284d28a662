//! `create-setters`: marks the fields that hold a setter's value, for `apply-setters`.

use sdk::{Finding, Report, Resource, Result, Severity};
use yaml::{Node, Step, Stream};

use super::{comments, data_of, is_own_config};

#[derive(Default)]
struct Setters {
    /// Each name with its value, the longest value first.
    scalars: Vec<(String, String)>,
    /// Each name with its items, sorted.
    lists: Vec<(String, Vec<String>)>,
}

/// The setters' own values are not marked, whether they are in a file or in a Kptfile's pipeline.
pub fn run(config: &Resource, mut resources: Vec<&mut Resource>, report: &mut Report) -> Result<()> {
    let setters = Setters::read(config)?;
    let is_in_package =
        resources.iter().any(|resource| is_own_config(resource, config) || resource.identity().is_kptfile());
    resources.retain(|resource| !is_own_config(resource, config));
    let outcomes = report.map(resources, |resource, _| {
        let is_kptfile = resource.identity().is_kptfile();
        comments::put(resource, &|path, node| {
            let is_pipeline = is_kptfile && path[0] == Step::Key("pipeline");
            let pattern = if is_pipeline { None } else { setters.pattern_for(path, node) };
            Ok(pattern.map(|pattern| format!("kpt-set: {pattern}")))
        })
    });
    // The image finds the values at least in a config that is in the package, and so does not fail then.
    if !outcomes.contains(&Some(true)) {
        let severity = if is_in_package { Severity::Warning } else { Severity::Error };
        report.add(Finding::new(severity, "no field holds the value of any of the setters").on(config));
    }
    Ok(())
}

fn sorted_items(list: Node) -> Vec<String> {
    let mut items: Vec<_> =
        list.items().map(|item| item.text_even_if_null().unwrap_or_default().into()).collect();
    items.sort_unstable();
    items
}

impl Setters {
    fn read(config: &Resource) -> Result<Self> {
        let (pairs, mut setters) = (data_of(config)?, Self::default());
        if pairs.is_empty() {
            return Err(config.error("it has no setters; give each name with its present value"));
        }
        for (name, value) in pairs {
            let documents =
                Stream::parse(value.clone().into()).map(|stream| stream.documents).unwrap_or_default();
            match documents.first().map(|document| document.root()) {
                Some(list) if list.is_sequence() => setters.lists.push((name, sorted_items(list))),
                Some(mapping) if mapping.is_mapping() => {}
                Some(_) if !value.trim().is_empty() => setters.scalars.push((name, value)),
                _ => {
                    return Err(config
                        .error("its value is empty, or is not YAML")
                        .at(format!("data.{name}")));
                }
            }
        }
        setters.scalars.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
        Ok(setters)
    }

    fn pattern_for(&self, path: &[Step], node: Node) -> Option<String> {
        if node.is_sequence() && matches!(path, [.., Step::Key(_)]) {
            let items = sorted_items(node);
            return self.lists.iter().find(|(_, own)| *own == items).map(|(name, _)| format!("${{{name}}}"));
        }
        let text = node.text_even_if_null().filter(|text| !text.contains('\n'))?;
        let (mut pattern, mut rest) = (String::new(), text);
        while let Some(next) = rest.chars().next() {
            let (written, length) = match self.scalars.iter().find(|(_, value)| rest.starts_with(value)) {
                Some((name, value)) => (format!("${{{name}}}"), value.len()),
                None => (next.to_string(), next.len_utf8()),
            };
            pattern += &written;
            rest = &rest[length..];
        }
        (pattern != text).then_some(pattern)
    }
}
