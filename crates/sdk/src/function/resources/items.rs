//! One pass over a list whose items are still text. A pass that meets an item which cannot be taken alone
//! leaves no trace, and gives `None`.

use std::sync::atomic::{AtomicBool, Ordering};

use yaml::Piece;

use super::{Edit, Reading, is_editable};
use crate::function::Spared;
use crate::krm::{ItemReader, LazyItems, Report, Resource};

/// Items are edited this many at a time until the results are full. The edits of the rest are only counted.
const WAVE: usize = 256;

struct Pass<'p> {
    reader: &'p ItemReader,
    spared: Option<Spared>,
    has_failed: AtomicBool,
}

impl Pass<'_> {
    fn resource(&self, piece: &Piece) -> Option<Resource> {
        if self.has_failed.load(Ordering::Relaxed) {
            return None;
        }
        let is_free = |resource: &Resource| self.spared.is_none_or(|spared| !(spared.is_cause)(resource));
        self.reader.resource(piece).filter(is_free).or_else(|| self.fail())
    }

    fn fail<T>(&self) -> Option<T> {
        self.has_failed.store(true, Ordering::Relaxed);
        None
    }
}

pub fn read<T: Send>(
    LazyItems { list, reader }: &mut LazyItems,
    spared: Option<Spared>,
    reading: &Reading<T>,
    report: &mut Report,
) -> Option<Vec<T>> {
    let pass = Pass { reader, spared, has_failed: false.into() };
    let outcomes = list.filter_map(0..list.count(), |piece| {
        reading.may_matter(&piece).then_some(())?;
        let mut own = report.branch();
        let found = reading.visit(&pass.resource(&piece)?, &mut own);
        (found.is_some() || !own.findings.is_empty()).then_some((own, found))
    });
    if pass.has_failed.into_inner() {
        return None;
    }
    let mut all = Vec::new();
    for (own, found) in outcomes {
        report.append(own);
        all.extend(found);
    }
    Some(all)
}

pub fn edit(
    LazyItems { list, reader }: &mut LazyItems,
    spared: Option<Spared>,
    edit: Edit,
    report: &mut Report,
) -> Option<()> {
    let (pass, checkpoint) = (Pass { reader, spared, has_failed: false.into() }, list.checkpoint());
    let (mut found, mut next) = (report.branch(), 0);
    while next < list.count() {
        let (model, end) = if found.has_room_for_edits() {
            (found.branch(), list.count().min(next + WAVE))
        } else {
            (found.counting_branch(), list.count())
        };
        let outcomes = list.filter_map(std::mem::replace(&mut next, end)..end, |piece| {
            let mut own = model.branch();
            edit_item(piece, &pass, edit, &mut own);
            Some((own.take_counted_edits(), (!own.findings.is_empty()).then(|| Box::new(own))))
        });
        for (counted, own) in outcomes {
            found.count_edits(counted);
            own.into_iter().for_each(|own| found.append(*own));
        }
    }
    if pass.has_failed.into_inner() {
        list.restore(checkpoint);
        return None;
    }
    report.append(found);
    Some(())
}

fn edit_item(mut piece: Piece, pass: &Pass, edit: Edit, report: &mut Report) -> Option<()> {
    let mut resource = pass.resource(&piece).filter(is_editable)?;
    let original = resource.document().clone();
    edit(&mut resource, report);
    if resource.is_edited_in_place() && resource.document().fits_place_of(&original) {
        piece.replace(resource.document().text());
    } else if !resource.is_untouched() {
        pass.fail()?;
    }
    Some(())
}
