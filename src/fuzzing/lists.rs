//! A list that is read item by item gives what it gives when it is parsed whole.

use kweave_annotations::Annotations;
use kweave_images::Images;
use kweave_labels::Labels;
use kweave_namespace::Namespace;
use kweave_setters::Setters;
use sdk::{Arguments, BuiltIn, Filter, Lists, Report};

use crate::registry::built_in;

/// Between them these edit, search and read one item at a time, and take all at once.
const CALLS: [(BuiltIn, &[&str]); 6] = [
    (built_in::<Images>(), &["shop/web=:2.0"]),
    (built_in::<Labels>(), &["tier=edge", "app-", "runId=auto", "allKinds=true"]),
    (built_in::<Labels>(), &[]),
    (built_in::<Annotations>(), &["note=two\nlines"]),
    (built_in::<Namespace>(), &["namespace=moved"]),
    (built_in::<Setters>(), &["size=3"]),
];

/// Standard output, and the lines of standard error.
fn run(function: &BuiltIn, words: &[&str], input: &[u8], lists: Lists) -> (String, Vec<String>) {
    let arguments = Arguments::parse(function, words).expect("the arguments are valid");
    let (mut report, mut output) = (Report::default(), Vec::new());
    let filter = Filter { function, arguments, read: &|file| sdk::read_file(file), lists };
    filter.run(input.into(), &mut report, &mut |write| {
        write(&mut output).map_err(|error| error.to_string().into())
    });
    (String::from_utf8_lossy(&output).into(), report.problems().map(ToString::to_string).collect())
}

pub fn lists(input: &[u8]) {
    for (function, words) in &CALLS {
        let (fast, plain) =
            (run(function, words, input, Lists::ItemByItem), run(function, words, input, Lists::Whole));
        assert_eq!(fast, plain, "{words:?} on\n{}", String::from_utf8_lossy(input));
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use serde_json::json;
    use yaml::{LazyList, LazyStream, Stream};

    const ITEMS: [&str; 9] = [
        "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web # ours\nMARKSspec:\n  containers:\n  - image: shop/web:1\n",
        "apiVersion: v1\nkind: Service\nmetadata:\n  name: web\nMARKSspec:\n  selector: {app: web}\n",
        "apiVersion: v1\nkind: Pod\nmetadata:\n  labels: {app: web}\nMARKSspec: {containers: [{image: 'shop/web'}]}\n",
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\nMARKSdata:\n  size: 1 # kpt-set: ${size}\n  run: |\n    - one\n    # two\n",
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: b\nMARKSdata:\n  kept: |+\n    line\n",
        "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nmetadata:\n  name: k\nMARKSpatches: [{path: 1.yaml}]\n",
        "apiVersion: fn.kweave.dev/v1alpha1\nkind: Fleet\nmetadata:\n  name: f\nMARKS",
        "apiVersion: v1\nkind: Pod\nmetadata: &head\n  name: c\nMARKSspec: {first: *head}\n",
        "apiVersion: v1\nkind: Pod\nmetadata:\n  name: d\nMARKS  labels: [wrong]\n",
    ];
    /// The items after this many are the odd ones.
    const ORDINARY: usize = 4;
    const BETWEEN: [&str; 6] = [
        "\n",
        "# A comment.\n",
        "\n# A comment.\n\n",
        "      # A deep one.\n",
        "# Two\n      # kinds.\n",
        "- text\n",
    ];
    const ENDS: [&str; 5] = [
        "",
        "functionConfig:\n  apiVersion: v1\n  kind: ConfigMap\n  data: {team: shop}\n",
        "results:\n- message: earlier\n  severity: info\n",
        "# The end.\n",
        "functionConfig: [wrong]\n",
    ];

    fn item(random: &mut Rng, is_odd: bool) -> String {
        let file = ["1.yaml", "2.yaml", "clusters/a/3.yaml"][random.usize(..3)];
        let path = format!("  annotations:\n    internal.config.kubernetes.io/path: '{file}'\n");
        let package = format!(
            "{path}    internal.config.kubernetes.io/package-path: /top{}\n",
            ["", "/below"][random.usize(..2)]
        );
        let choices = if is_odd && random.u8(..4) == 0 { ITEMS.len() } else { ORDINARY };
        ITEMS[random.usize(..choices)].replace("MARKS", ["", &path, &package][random.usize(..3)])
    }

    fn list(random: &mut Rng) -> String {
        let (is_odd, count) = (random.bool(), if random.u8(..40) == 0 { 700 } else { random.usize(..7) });
        let (version, kind) =
            [("config.kubernetes.io/v1", "ResourceList"), ("v1", "List")][random.usize(..5) / 4];
        let margin = ["", "  "][random.usize(..2)];
        let mut text = format!("apiVersion: {version}\nkind: {kind}\nitems:\n");
        for _ in 0..count {
            text += BETWEEN
                .get(random.usize(..if is_odd { 12 } else { 99 }))
                .filter(|_| is_odd || count < 99)
                .unwrap_or(&"");
            for (number, line) in item(random, is_odd).lines().enumerate() {
                text += &format!("{margin}{}{line}\n", if number == 0 { "- " } else { "  " });
            }
        }
        text += ENDS[random.usize(..ENDS.len())];
        let data = Stream::parse(text.clone().into())
            .map_or(json!({}), |stream| stream.documents[0].root().to_json());
        match random.u8(..8) {
            0 => format!("{data:#}\n"),
            1 => data.to_string(),
            2 => text.replace('\n', "\r\n"),
            3 => text.trim_end().into(),
            _ => text,
        }
    }

    #[test]
    fn a_list_gives_the_same_item_by_item_as_whole() {
        const SEEDS: u64 = 600;
        let mut were_cut = 0;
        for seed in 0..SEEDS {
            let mut random = Rng::with_seed(seed);
            let mut bytes = list(&mut random).into_bytes();
            if random.u8(..6) == 0 {
                let place = random.usize(..bytes.len());
                bytes[place] = b"\n -#:\"{},"[random.usize(..9)];
            }
            were_cut +=
                u64::from(LazyStream::cut(bytes.clone()).is_ok_and(|text| LazyList::cut(&text).is_some()));
            super::lists(&bytes);
        }
        assert!(were_cut > SEEDS / 2, "only {were_cut} lists took the fast way");
    }
}
