//! Removes children from a collection and inserts new ones, in the collection's own style.

use std::borrow::Cow;

use super::Editor;
use crate::layout::{self, Child};
use crate::tree::{Form, NodeId, block_header};
use crate::{Key, Value, text};

pub struct NewChild<'c, 'v> {
    /// The index of the old child that it goes before; past the last means at the end.
    pub before: usize,
    pub key: Option<&'c Key<'v>>,
    pub value: Cow<'c, Value<'v>>,
}

/// One collection's old children and what becomes of them.
struct Plan<'p, 'c, 'v> {
    id: NodeId,
    children: Vec<Child>,
    /// How many are removed before the first one that stays.
    leading: usize,
    /// The others that are removed.
    removed: &'p [usize],
    /// What goes before the first child that stays, and what goes after it.
    new_first: &'p [NewChild<'c, 'v>],
    new_later: &'p [NewChild<'c, 'v>],
}

impl Plan<'_, '_, '_> {
    fn child_before(&self, new: &NewChild) -> Child {
        self.children[new.before.min(self.children.len()) - 1]
    }
}

impl Editor<'_> {
    /// `removed` and `new` are in ascending order. If no old child stays, nothing is spliced and
    /// the value that must replace the collection is given instead.
    pub(super) fn restructure<'c, 'v>(
        &mut self,
        id: NodeId,
        removed: &[usize],
        new: Vec<NewChild<'c, 'v>>,
    ) -> Option<Cow<'c, Value<'v>>> {
        if removed.is_empty() && new.is_empty() {
            return None;
        }
        let (form, children) = (self.tree.form(id), layout::children(self.tree, id).collect::<Vec<_>>());
        if children.is_empty() {
            self.fill_brackets(id, &new);
            return None;
        }
        if removed.len() == children.len() {
            let values = new.into_iter().map(|new| (new.key, new.value.into_owned()));
            return Some(Cow::Owned(match form.is_mapping() {
                true => Value::mapping(values.filter_map(|(key, value)| Some((key?.clone(), value)))),
                false => Value::sequence(values.map(|(_, value)| value)),
            }));
        }
        let leading = removed.iter().enumerate().take_while(|(position, index)| position == *index).count();
        let (new_first, new_later) = new.split_at(new.partition_point(|new| new.before <= leading));
        let plan = Plan { id, children, leading, removed: &removed[leading..], new_first, new_later };
        match form.is_block_collection() {
            true => self.restructure_block(&plan),
            false => self.restructure_flow(&plan),
        }
        None
    }

    fn fill_brackets(&mut self, id: NodeId, new: &[NewChild]) {
        let (inside, separator) = (self.tree.span(id).start + 1, self.style.flow_separator(None));
        let children: Vec<_> = new.iter().map(|new| self.flow_text(new, None)).collect();
        self.splice(inside..inside, children.join(&separator));
    }

    fn restructure_block(&mut self, plan: &Plan) {
        let (tree, text) = (self.tree, self.text);
        let (start, indent) = (tree.span(plan.id).start, layout::indent_of(tree, plan.id));
        let extent_end = |child: Child| layout::extent_end(text, child.end(tree), indent);

        let mut removed = plan.removed.to_vec();
        if text::margin(text, start).is_some() {
            removed.extend(0..plan.leading);
            if !plan.new_first.is_empty() {
                let top = match plan.id == self.document.root_id() {
                    true => text::line_start(text, start),
                    false => layout::comments_above(tree, plan.id, start).start,
                };
                plan.new_first.iter().for_each(|new| self.insert_lines(top, new, indent));
            }
        } else {
            // The first child shares its line with a dash, so the next one moves up to it.
            let mut writer = self.writer();
            for new in plan.new_first {
                writer.may_end_in_block_scalar = plan.leading == 0;
                writer.block_child(new.key, &new.value, indent);
                writer.new_line(indent);
            }
            let end = plan.leading.checked_sub(1).map_or(start, |last| extent_end(plan.children[last]));
            self.splice_first(
                start..text.len() - text[end..].trim_start_matches([' ', '\t', '\r', '\n']).len(),
                writer.out,
            );
        }

        let swallows_blank_lines = !removed.is_empty() && self.keeps_trailing_lines();
        for child in removed.into_iter().map(|index| plan.children[index]) {
            let mut end = extent_end(child);
            while swallows_blank_lines
                && end < text.len()
                && text::is_boundary(text, text::skip_blanks(text, end))
            {
                end = text::next_line(text, end);
            }
            // Comments above an item are about that item. Those above a key often head a section.
            let top = match child.key {
                Some(_) => text::line_start(text, child.start(tree)),
                None => layout::comments_above(tree, child.value, child.start(tree)).start,
            };
            self.splice(top..end, String::new());
        }
        for new in plan.new_later {
            self.insert_lines(extent_end(plan.child_before(new)), new, indent);
        }
    }

    /// Whether a `|+` scalar could gain the blank lines that a removal brings next to it.
    fn keeps_trailing_lines(&self) -> bool {
        let (tree, root) = (self.tree, self.document.root_id());
        (root..tree.after(root))
            .any(|id| tree.form(id) == Form::BlockScalar && block_header(tree.source(id)).contains('+'))
    }

    fn insert_lines(&mut self, at: usize, new: &NewChild, indent: usize) {
        let mut writer = self.writer();
        writer.may_end_in_block_scalar =
            text::ends_line(&self.text[..at]) && text::indentation(&self.text[at..]) <= indent;
        writer.indent(indent);
        writer.block_child(new.key, &new.value, indent);
        writer.new_line(0);
        self.splice_lines(at..at, writer.out);
    }

    fn restructure_flow(&mut self, plan: &Plan) {
        let (tree, text) = (self.tree, self.text);
        let is_pair = tree.form(plan.id) == Form::FlowPair;
        let (first, last) = (plan.children[0].start(tree), plan.children[plan.children.len() - 1]);
        let margin = text::margin(text, last.start(tree)).filter(|_| !is_pair);
        let separator = self.style.flow_separator(margin);

        let mut opening = String::from(if is_pair { "{" } else { "" });
        plan.new_first.iter().for_each(|new| opening.extend([&*self.flow_text(new, margin), &separator]));
        self.splice_first(first..plan.children[plan.leading].start(tree), opening);
        for run in plan.removed.chunk_by(|index, next| index + 1 == *next) {
            let brings_space = |&index: &usize| {
                let child = plan.children[index];
                !self.padding(child).is_empty() || !text[child.end(tree)..].starts_with([',', ']', '}'])
            };
            if run.iter().any(brings_space) {
                self.quote_last_sign(plan.children[run[0] - 1]);
            }
            for &index in run {
                let previous = plan.children[index - 1];
                self.splice(
                    previous.end(tree)..plan.children[index].end(tree),
                    self.padding(previous).into(),
                );
            }
        }

        // A comment after the last child stays beside it: what is appended goes below.
        let comma = Some(text::skip_blanks(text, last.end(tree))).filter(|&at| text[at..].starts_with(','));
        let has_comment = !text::trailing_comment(text, comma.map_or(last.end(tree), |at| at + 1)).is_empty();
        let goes_below =
            |new: &NewChild| has_comment && margin.is_some() && new.before >= plan.children.len();
        let (beside, below) = plan.new_later.split_at(plan.new_later.partition_point(|new| !goes_below(new)));
        for new in beside {
            let previous = plan.child_before(new);
            let addition = [self.padding(previous), &separator, &self.flow_text(new, margin)].concat();
            self.splice(previous.end(tree)..previous.end(tree), addition);
        }
        let (end, line_end) = (last.end(tree), || text::line_end(text, last.end(tree)));
        if !below.is_empty() {
            let lines: String =
                below.iter().flat_map(|new| [separator.clone(), self.flow_text(new, margin)]).collect();
            self.splice(
                end..end,
                if comma.is_some() { String::new() } else { format!("{},", self.padding(last)) },
            );
            self.splice(line_end()..line_end(), lines[1..].into());
        }
        if is_pair {
            self.splice(end..end, format!("{}}}", self.padding(last)));
        }
    }

    /// The `-` of `[cat, -, a ]` is text only for as long as no space follows it. So is a `?`.
    fn quote_last_sign(&mut self, child: Child) {
        let tree = self.tree;
        let mut nodes = (child.key.unwrap_or(child.value)..tree.after(child.value)).rev();
        let Some(last) = nodes.find(|&id| tree.form(id) != Form::Empty) else { return };
        let (span, sign) = (tree.span(last), tree.source(last));
        if matches!(sign, "-" | "?") && span.end == child.end(tree) && !self.is_spliced(last) {
            self.splice(span, format!("\"{sign}\""));
        }
    }

    /// Not every reader takes `key:,` for a key with an empty value. A key that stands alone gets no
    /// space, which would make an indicator of `?` or `-`.
    fn padding(&self, child: Child) -> &'static str {
        let tree = self.tree;
        let stands_alone = |key| tree.form(key) != Form::Empty && tree.span(key).end == child.end(tree);
        if tree.form(child.value) == Form::Empty && !child.key.is_some_and(stands_alone) { " " } else { "" }
    }

    fn flow_text(&self, new: &NewChild, margin: Option<&str>) -> String {
        let mut writer = self.writer();
        writer.flow_child(new.key, &new.value, margin);
        writer.out
    }
}
