//! The catalog's `apply-setters`.

use kweave_setters::{CATALOG, Setters, Values};
use sdk::{Config, Context, Finding, Report, Resource, Result};
use yaml::{FieldPath, Step};

/// The image reads a list or a mapping in `data` as an empty text, so packages keep their scripts'
/// settings there. Only a marker that names one is an error, since the image would empty that field.
pub fn run(
    config: Option<&Resource>,
    needs_a_match: bool,
    resources: Vec<&mut Resource>,
    report: &mut Report,
) -> Result<()> {
    let (mut values, mut refusals) = (Values::new(), Vec::new());
    if let Some(config) = config.filter(|config| config.is("", "ConfigMap")) {
        for entry in Config::entries_of(config).on(config)? {
            let text = entry.value.text_even_if_null();
            values.insert(entry.key.into(), text.unwrap_or_default().into());
            if text.is_none() {
                let fault = format!(
                    "a field is marked with this setter, which is {}; write it as a string, with `{}: |`",
                    entry.value.describe(),
                    entry.key
                );
                let field = FieldPath(&[Step::Key("data"), Step::Key(entry.key)]);
                refusals.push((entry.key, Finding::error(fault).or_at(field, entry.value).on(config)));
            }
        }
    }
    let count = values.len();
    let setters = Setters::new(values, &CATALOG);
    let unused = setters.apply(resources, report);
    if needs_a_match && unused.len() == count {
        return Err(Finding::error("no field is marked with any of the setters"));
    }
    let mut used = refusals.into_iter().filter(|(name, _)| !unused.contains(name));
    used.next().map_or(Ok(()), |(_, refusal)| Err(refusal))
}
