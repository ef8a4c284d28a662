//! Joins the sources in `page/` and a fleet's data into one file.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha2::{Digest, Sha256};

use super::data::Data;

const SHELL: &str = include_str!("page/page.html");

const STYLES: &[&str] = &[
    include_str!("page/styles/theme.css"),
    include_str!("page/styles/base.css"),
    include_str!("page/styles/icons.css"),
    include_str!("page/styles/parts.css"),
    include_str!("page/styles/controls.css"),
    include_str!("page/styles/matrix.css"),
    include_str!("page/styles/views.css"),
];

/// They become one module, so no two may declare the same name. Only the last runs anything.
const MODULES: &[&str] = &[
    include_str!("page/collections.js"),
    include_str!("page/dom.js"),
    include_str!("page/filter.js"),
    include_str!("page/keyboard.js"),
    include_str!("page/model.js"),
    include_str!("page/route.js"),
    include_str!("page/search.js"),
    include_str!("page/states.js"),
    include_str!("page/visits.js"),
    include_str!("page/words.js"),
    include_str!("page/parts/basics.js"),
    include_str!("page/parts/board.js"),
    include_str!("page/parts/change.js"),
    include_str!("page/parts/command.js"),
    include_str!("page/parts/controls.js"),
    include_str!("page/parts/diff.js"),
    include_str!("page/parts/history.js"),
    include_str!("page/parts/lists.js"),
    include_str!("page/parts/live.js"),
    include_str!("page/parts/matrix.js"),
    include_str!("page/parts/tags.js"),
    include_str!("page/parts/tooltip.js"),
    include_str!("page/parts/unreached.js"),
    include_str!("page/parts/versions.js"),
    include_str!("page/parts/why.js"),
    include_str!("page/views/catalog.js"),
    include_str!("page/views/changes.js"),
    include_str!("page/views/fleet.js"),
    include_str!("page/views/overview.js"),
    include_str!("page/views/site.js"),
    include_str!("page/main.js"),
];

pub fn html(data: &Data) -> serde_json::Result<String> {
    // A browser hashes the text with line feeds, whatever the checkout that built this had.
    let style = STYLES.concat().replace('\r', "");
    let script = MODULES.iter().copied().map(without_imports).collect::<String>().replace('\r', "");
    let policy = format!(
        "default-src 'none'; script-src '{}'; style-src '{}'; img-src data:; base-uri 'none'; \
         form-action 'none'; require-trusted-types-for 'script'",
        hash(&script),
        hash(&style)
    );
    // Without a `<`, no text can end the element that holds the data.
    let json = serde_json::to_string(data)?.replace('<', "\\u003c");
    // The data come last, so that nothing in them is taken for a slot.
    let slots = [
        ("{{policy}}", policy.as_str()),
        ("{{style}}", &style),
        ("{{script}}", &script),
        ("{{data}}", &json),
    ];
    Ok(slots.into_iter().fold(SHELL.into(), |page: String, (slot, text)| page.replacen(slot, text, 1)))
}

/// A module's imports stand together, after its opening comment.
fn without_imports(module: &str) -> String {
    let Some((comment, mut rest)) = module.find("\nimport ").map(|start| module.split_at(start)) else {
        return module.into();
    };
    while rest.trim_start().starts_with("import ") {
        rest = rest.split_once(';').map_or("", |(_, after)| after);
    }
    [comment, rest].concat()
}

fn hash(text: &str) -> String {
    format!("sha256-{}", BASE64_STANDARD.encode(Sha256::digest(text)))
}
