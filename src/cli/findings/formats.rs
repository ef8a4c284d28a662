//! Findings as programs read them.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};

use super::Finding;

pub fn json(findings: &[Finding]) -> Value {
    let object = |Finding { rule, detail }: &Finding| {
        let resource = detail.resource().map(|identity| {
            json!({
                "apiVersion": identity.api_version.as_str(),
                "kind": identity.kind.as_str(),
                "namespace": unless_empty(&identity.namespace),
                "name": unless_empty(&identity.name),
            })
        });
        json!({
            "severity": detail.severity().name(),
            "rule": rule,
            "file": detail.file(),
            "line": detail.line(),
            "resource": resource,
            "field": unless_empty(detail.field()),
            "message": detail.message(),
        })
    };
    findings.iter().map(object).collect()
}

fn unless_empty(text: &str) -> Option<&str> {
    if text.is_empty() { None } else { Some(text) }
}

/// The message with its resource and field, for a format that gives the file and line apart.
fn text_of(finding: &Finding) -> String {
    let detail = &finding.detail;
    let resource = detail.resource().map(ToString::to_string);
    let parts = [resource.as_deref(), unless_empty(detail.field()), Some(detail.message())];
    parts.into_iter().flatten().collect::<Vec<_>>().join(": ")
}

/// A workflow command of GitHub Actions. It is escaped, so that no text in a file can start another.
pub fn github(finding: &Finding, top: &Path) -> String {
    let escaped = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let mut properties = Vec::new();
    if let Some(file) = finding.file_from(top) {
        properties.push(format!("file={}", escaped(&file).replace(':', "%3A").replace(',', "%2C")));
        properties.extend(finding.detail.line().map(|line| format!("line={line}")));
    }
    properties.push(format!("title=kweave {}", finding.rule));
    format!("::{} {}::{}", finding.detail.severity().name(), properties.join(","), escaped(&text_of(finding)))
}

/// Code scanning refuses a result that has no location, so a finding without a file is a notification.
pub fn sarif(findings: &[Finding], top: &Path) -> Value {
    let (mut results, mut notifications) = (Vec::new(), Vec::new());
    for finding in findings {
        let (level, message) = (finding.detail.severity().name(), json!({"text": text_of(finding)}));
        match finding.file_from(top) {
            Some(file) => results.push(json!({
                "ruleId": finding.rule,
                "level": level,
                "message": message,
                "locations": [{"physicalLocation": {
                    "artifactLocation": {"uri": uri(&file)},
                    "region": {"startLine": finding.detail.line().unwrap_or(1)},
                }}],
            })),
            None => notifications.push(json!({"level": level, "message": message})),
        }
    }
    let rules: BTreeSet<_> = findings.iter().map(|finding| finding.rule).collect();
    let rules: Vec<_> = rules.into_iter().map(|rule| json!({"id": rule})).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "kweave", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "invocations": [{"executionSuccessful": true, "toolExecutionNotifications": notifications}],
            "results": results,
        }],
    })
}

fn uri(path: &str) -> String {
    let encoded = path.bytes().map(|byte| match byte {
        b'/' | b'-' | b'.' | b'_' | b'~' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    });
    encoded.collect()
}
