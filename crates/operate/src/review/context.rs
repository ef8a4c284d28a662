//! The lines around a group's changes that are true of all its members.

use diff::{Line, Tag};

/// The first member's lines, without the context that another lacks. All have as many changed lines.
pub fn common<'l>(mut members: impl Iterator<Item = &'l [Line]>) -> Vec<Line> {
    let Some(first) = members.next() else { return Vec::new() };
    let gaps: Vec<_> = first.split(Line::is_change).collect();
    // For each gap between changed lines that is not the same in all: how many lines all have at its
    // start, and at its end.
    let mut margins: Vec<Option<(usize, usize)>> = vec![None; gaps.len()];
    for lines in members.filter(|lines| !std::ptr::eq(*lines, first)) {
        for ((own, other), margin) in gaps.iter().zip(lines.split(Line::is_change)).zip(&mut margins) {
            if *own != other {
                let is_same = |(own, other): &(&Line, &Line)| own == other && own.tag == Tag::Context;
                let (start, end) = margin.unwrap_or((own.len(), own.len()));
                let start = own.iter().zip(other).take_while(is_same).count().min(start);
                let end = own.iter().rev().zip(other.iter().rev()).take_while(is_same).count().min(end);
                *margin = Some((start, end.min(own.len().min(other.len()) - start)));
            }
        }
    }
    if margins.iter().all(Option::is_none) {
        return first.to_vec();
    }

    // Line numbers are no longer true, so a hunk's heading has none.
    let heading = || Line::new(Tag::Hunk, "@@");
    let (mut lines, mut changed) = (Vec::new(), first.iter().filter(|line| line.is_change()));
    for (place, (gap, margin)) in gaps.iter().zip(margins).enumerate() {
        if let Some((start, end)) = margin {
            lines.extend_from_slice(&gap[..start]);
            if place + 1 < gaps.len() {
                lines.push(heading());
                lines.extend_from_slice(&gap[gap.len() - end..]);
            }
        } else {
            lines.extend(gap.iter().map(|line| if line.tag == Tag::Hunk { heading() } else { line.clone() }));
        }
        lines.extend(changed.next().cloned());
    }
    lines
}
