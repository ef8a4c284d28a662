//! Metadata keys as people type them: without their kind, or in a spreadsheet's letter case.

use foldhash::HashMap;
use sdk::Result;
use sdk::select::Selector;

use crate::fleet::Fleet;

/// The kind of a key that names none: `region` is `Site.region`.
pub const DEFAULT_KIND: &str = "Site";

/// What a fleet's sites use, by its spelling in lower case.
pub struct Keys<'f> {
    keys: HashMap<String, &'f str>,
    kinds: HashMap<String, &'f str>,
}

impl<'f> Keys<'f> {
    pub fn of(fleet: &'f Fleet) -> Self {
        let folded = |text: &'f str| (text.to_lowercase(), text);
        let used = fleet.sites.entries().iter().flat_map(|site| site.metadata.keys());
        let used: std::collections::BTreeSet<&str> = used.map(String::as_str).collect();
        let kinds = used.iter().filter_map(|key| Some(key.split_once('.')?.0)).chain([DEFAULT_KIND]);
        Self { kinds: kinds.map(folded).collect(), keys: used.into_iter().map(folded).collect() }
    }

    /// With its kind, and spelt as the other sites spell it.
    pub fn in_full(&self, key: &str) -> Result<String> {
        let known_kind = |(kind, rest): (&str, _)| Some((*self.kinds.get(&kind.to_lowercase())?, rest));
        let full = match key.split_once('.').and_then(known_kind) {
            Some((kind, rest)) if !key.starts_with(kind) && !key.contains(char::is_lowercase) => {
                format!("{kind}.{}", str::to_lowercase(rest))
            }
            Some((kind, rest)) => format!("{kind}.{rest}"),
            None if key.contains('.') && key.starts_with(char::is_uppercase) => key.into(),
            None => format!("{DEFAULT_KIND}.{key}"),
        };
        let is_selectable = Selector::parse(&full)
            .is_ok_and(|parsed| parsed.0.first().is_some_and(|first| first.key == full));
        if !is_selectable || full.split('.').any(str::is_empty) {
            return Err(format!(
                "{key:?} is not a metadata key; write one such as Site.region, without spaces or commas"
            )
            .into());
        }
        Ok(self.keys.get(&full.to_lowercase()).map_or(full, |known| (*known).into()))
    }

    /// Refuses a selector whose key the sites spell differently, since it would match the wrong ones.
    pub fn check(&self, selector: &Selector) -> Result<()> {
        for key in selector.0.iter().map(|requirement| &requirement.key) {
            let meant = self.in_full(key).ok().and_then(|full| self.keys.get(&full.to_lowercase()));
            if let Some(meant) = meant.filter(|meant| **meant != key.as_str()) {
                return Err(format!("no site has the key {key}; write {meant}").into());
            }
        }
        Ok(())
    }
}
