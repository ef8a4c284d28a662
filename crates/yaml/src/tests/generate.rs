//! Random documents in mixed styles. It shares no code with the writer that it tests.

use fastrand::Rng;

use crate::laws::Choices;

impl Choices for Rng {
    fn below(&mut self, bound: usize) -> usize {
        self.usize(..bound)
    }
}

const INLINE_SCALARS: &[&str] = &[
    "web",
    "shop/web:1.0",
    "two words",
    "8080",
    "1.5",
    "true",
    "null",
    "'single'",
    "'it''s'",
    "\"double\"",
    "\"tab\\t\\u00e9\"",
    "\"\"",
    "é",
    "--flag=a",
    "'# no comment'",
];
const KEYS: &[&str] = &["name", "image", "labels", "spec", "a.b/c", "\"quoted\"", "'x y'", "ключ"];

pub struct Generator<'r> {
    rng: &'r mut Rng,
    out: String,
    step: usize,
    /// Whether to use anchors, merge keys, tags and explicit keys.
    exotic: bool,
    /// Those that are complete, and whether each is a mapping.
    anchors: Vec<(String, bool)>,
    anchor_count: usize,
}

pub fn document(rng: &mut Rng) -> String {
    let (step, exotic) = (*rng.pick(&[2, 2, 3, 4]), rng.bool());
    let mut generator =
        Generator { rng, out: String::new(), step, exotic, anchors: Vec::new(), anchor_count: 0 };
    let prefix = *generator.rng.pick(&["", "", "---\n", "# licence\n---\n", "%YAML 1.1\n--- # first\n"]);
    generator.out.push_str(prefix);
    generator.block_mapping(0, 4);
    let text = generator.out;
    let text = match rng.below(6) {
        0 => text.strip_suffix('\n').unwrap_or(&text).to_owned(),
        1 => text + "...\n",
        _ => text,
    };
    if rng.below(5) == 0 { text.replace('\n', "\r\n") } else { text }
}

impl Generator<'_> {
    fn one_in(&mut self, count: usize) -> bool {
        self.rng.below(count) == 0
    }

    fn put(&mut self, options: &[&str]) {
        let choice = *self.rng.pick(options);
        self.out.push_str(choice);
    }

    fn end_line(&mut self) {
        self.put(&["\n", "\n", "\n", " # beside\n", "  \n"]);
    }

    fn begin_child(&mut self, position: usize, indent: usize) {
        if position > 0 {
            let margin = " ".repeat(indent);
            let above = format!("{margin}# above\n");
            self.put(&["", "", "", "", "", "\n", &above]);
            self.out.push_str(&margin);
        }
    }

    fn keys(&mut self) -> Vec<&'static str> {
        let mut keys = KEYS.to_vec();
        self.rng.shuffle(&mut keys);
        keys.truncate(1 + self.rng.below(4));
        keys
    }

    fn alias(&mut self, must_be_mapping: bool) -> Option<String> {
        let fitting = self.anchors.iter().filter(|(_, is_mapping)| *is_mapping || !must_be_mapping);
        let names: Vec<_> = fitting.map(|(name, _)| format!("*{name}")).collect();
        (!names.is_empty() && self.one_in(4)).then(|| self.rng.pick(&names).clone())
    }

    fn block_mapping(&mut self, indent: usize, depth: usize) {
        if let Some(base) = self.alias(true) {
            self.out.push_str(&format!("<<: {base}\n{}", " ".repeat(indent)));
        }
        for (position, key) in self.keys().into_iter().enumerate() {
            self.begin_child(position, indent);
            match self.exotic && self.one_in(20) {
                true => self.out.push_str(&format!("? {key}\n{}:", " ".repeat(indent))),
                false => self.out.push_str(&format!("{key}:")),
            }
            self.block_value(indent, depth, false);
        }
    }

    fn block_value(&mut self, indent: usize, depth: usize, is_item: bool) {
        if let Some(alias) = self.alias(false) {
            self.out.push_str(&format!(" {alias}"));
            return self.end_line();
        }
        let anchor = (self.exotic && self.one_in(4)).then(|| format!("a{}", self.anchor_count));
        self.anchor_count += 1;
        self.out.extend(anchor.iter().map(|name| format!(" &{name}")));
        let is_compact = is_item && anchor.is_none() && !self.one_in(5);
        let deeper = " ".repeat(indent + self.step);
        let kind = self.rng.below(if depth == 0 { 6 } else { 12 });
        match kind {
            0 => self.end_line(),
            1 => {
                self.put(&[" |\n", " |-\n", " >\n", " |+\n", " >- # folded\n"]);
                self.out.push_str(&format!("{deeper}first: line\n"));
                self.put(&[
                    "",
                    "\n",
                    &format!("{deeper}# content\n"),
                    &format!("\n{deeper}  deeper\n{deeper}last\n"),
                ]);
            }
            2 => self.put(&[
                &format!(" over\n{deeper}lines\n"),
                &format!(" \"over\n\n{deeper}lines\"\n"),
                &format!("\n{deeper}below\n"),
            ]),
            3..=5 => {
                self.out.push(' ');
                self.flow(&deeper, depth.min(2));
                self.end_line();
            }
            _ => {
                let inner = match kind {
                    _ if is_compact => indent + 2,
                    10 if !is_item => indent,
                    _ => indent + self.step,
                };
                if !is_compact {
                    self.end_line();
                }
                self.out.push_str(&" ".repeat(if is_compact { 1 } else { inner }));
                if kind < 10 {
                    self.block_mapping(inner, depth - 1)
                } else {
                    self.block_sequence(inner, depth - 1)
                }
            }
        }
        self.anchors.extend(anchor.map(|name| (name, (6..10).contains(&kind))));
    }

    fn block_sequence(&mut self, indent: usize, depth: usize) {
        for position in 0..=self.rng.below(3) {
            self.begin_child(position, indent);
            self.out.push('-');
            self.block_value(indent, depth, true);
        }
    }

    fn flow(&mut self, margin: &str, depth: usize) {
        if depth == 0 || !self.one_in(2) {
            return self.put(INLINE_SCALARS);
        }
        let (is_mapping, is_spread, keys) = (self.rng.bool(), self.one_in(4), self.keys());
        self.out.push(if is_mapping { '{' } else { '[' });
        for (position, key) in keys.iter().skip(1).enumerate() {
            self.out.push_str(if position > 0 { "," } else { "" });
            match is_spread {
                true => self.put(&[&format!("\n{margin}"), &format!(" # inside\n{margin}")]),
                false => self.put(&["", " "]),
            }
            if is_mapping || (self.exotic && self.one_in(8)) {
                self.out.push_str(&format!("{key}: "));
            }
            match self.alias(false) {
                Some(alias) => self.out.push_str(&format!("{alias} ")),
                None => self.flow(margin, depth - 1),
            }
        }
        if is_spread && keys.len() > 1 {
            self.put(&[
                &format!("\n{margin}"),
                &format!(", # last\n{margin}"),
                &format!(" # last\n{margin}"),
            ]);
        }
        self.out.push(if is_mapping { '}' } else { ']' });
    }
}
