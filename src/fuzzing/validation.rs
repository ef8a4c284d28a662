//! Laws of what validation parses: CEL, Go's regular expressions, and JSON schemas.

use kweave_validate::{Options, Policies, SchemaFiles, Schemas, Verdict};
use sdk::{Manifests, Report, Resource};
use serde_json::json;
use yaml::Stream;

const HEAD: &str = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: a}\n";

/// The first line is a rule, a pattern and a JSON schema in turn. The rest is the body of a Widget, and
/// may go on with further resources, such as CRDs and admission policies.
pub fn validation(input: &[u8]) {
    let Some((line, body)) = str::from_utf8(input).ok().and_then(|text| text.split_once('\n')) else {
        return;
    };
    let Ok(stream) = Stream::parse(format!("{HEAD}{body}").into()) else { return };
    let (_, resources) = Manifests::take_apart(stream, None, &mut Report::default());
    let Some(widget) = resources.first() else { return };

    let schemas = with_schema(line).with(&resources);
    let policies = Policies::new(&resources, []);
    for resource in &resources {
        let [first, second] =
            [(); 2].map(|()| outline(&kweave_validate::judge(resource, &schemas, &policies)));
        assert_eq!(first, second, "an evaluation has left something behind for the next");
    }

    // Whatever kweave cannot decide is neither passed nor refused, so a rule and its opposite never both pass.
    if widget.identity().group_kind() == "Widget.example.com" && !widget.is_encrypted() {
        let rules =
            [format!("({line}\n)"), format!("({line}\n) ? false : true")].map(|rule| json!({"rule": rule}));
        assert!(
            !passes(widget, json!({"type": "object", "x-kubernetes-validations": rules})),
            "{line} is true and false"
        );
    }
    let pattern = json!({"pattern": line});
    let both = json!({"type": "object", "properties": {"text": {"allOf": [pattern, {"not": pattern}]}}});
    if widget.root().get("text").ok().flatten().is_some_and(|text| text.text_if_string().is_some())
        && !widget.is_encrypted()
    {
        assert!(!passes(widget, both), "{line} matches and does not");
    }
}

fn with_schema(text: &str) -> Schemas {
    let mut files = SchemaFiles::default();
    files.add_text("widget_v1.json", text.as_bytes());
    Schemas::new(files, Options::default())
}

fn passes(widget: &Resource, schema: serde_json::Value) -> bool {
    let verdict = with_schema(&schema.to_string()).check(widget);
    verdict.has_schema && outline(&verdict).is_empty()
}

fn outline(verdict: &Verdict) -> Vec<String> {
    // CEL walks a map in no fixed order, so the text of an error may differ where its presence does not.
    let findings =
        verdict.faults.iter().chain(&verdict.breaches).map(|finding| format!("{:?}", finding.line()));
    findings.chain(verdict.unevaluated.iter().map(|_| "not evaluated".into())).collect()
}
